// Periods of history marked as good paper, from which a reference can be learnt.

import { action, send, write } from "./access.js";
import { ask, field, noteField } from "./dialogs.js";
import { button, h, table } from "./dom.js";
import { iso, local, timeSpan, unix } from "./format.js";
import { showPeriod } from "./route.js";

const NONE = "None. Show good paper in the trends, and press Mark good.";

export function markList(camera, marks) {
  const buttons = ({ id, start, end }) => [
    button("Trend", () => showPeriod(unix(start), unix(end))),
    action("unmark", "Remove", () => write("DELETE", `cameras/${camera}/marks/${id}`)),
  ];
  const what = ({ start, end, who, note }) => [
    h("p", timeSpan(unix(start), unix(end))),
    h("p.quiet", who, note && `: ${note}`),
  ];
  const columns = [
    ["Period", what, "wide"],
    ["", buttons, "actions"],
  ];
  return [
    h("div.heading", h("h3", "Marked good")),
    table(columns, marks, NONE, ({ id }) => ({ "data-key": id })),
  ];
}

export function markGood(camera, startS, endS) {
  const time = (name, timeS) =>
    h("input", { name, type: "datetime-local", step: 1, value: local(timeS), required: true });
  const body = [
    h("p", `A reference for ${camera} can later be learnt from it. At most a day at a time.`),
    field("From", time("start", startS)),
    field("To", time("end", endS)),
    noteField("Note"),
  ];
  // In the hour that repeats when summer time ends, only the untouched value says which is meant.
  const sent = (text, timeS) => iso(local(timeS).startsWith(text) ? timeS : unix(text));
  const check = ({ start, end, note }) =>
    send("POST", `cameras/${camera}/marks`, {
      start: sent(start, startS),
      end: sent(end, endS),
      note,
    });
  ask("Mark this period as good paper", body, { accept: "Mark good", check });
}
