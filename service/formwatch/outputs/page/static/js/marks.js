// Stretches of history marked as good paper, from which a reference can be learnt.

import { write } from "./access.js";
import { ask, field, noteField } from "./dialogs.js";
import { button, byId, h, show, table } from "./dom.js";
import { iso, local, stretch, unix } from "./format.js";
import { showPeriod } from "./route.js";
import { waiting } from "./feed.js";

const NONE = "None. Show good paper in the trends, and press Mark good.";

export function showMarks(camera, marks, error, again) {
  const actions = ({ id, start, end }) => [
    button("Trend", () => showPeriod(unix(start), unix(end))),
    button("Remove", () => write("DELETE", `cameras/${camera}/marks/${id}`).then(again)),
  ];
  const what = ({ start, end, who, note }) => [
    h("p", stretch(unix(start), unix(end))),
    h("p.quiet", who, note && `: ${note}`),
  ];
  const columns = [
    ["Stretch", what, "wide"],
    ["", actions, "actions"],
  ];
  show(
    byId("marks"),
    h("div.heading", h("h3", "Marked good")),
    table(columns, marks ?? [], marks ? NONE : waiting(error), ({ id }) => ({ "data-key": id })),
  );
}

export async function markGood(camera, startS, endS) {
  const time = (name, timeS) =>
    h("input", { name, type: "datetime-local", step: 1, value: local(timeS), required: true });
  const body = [
    h("p", `A reference for ${camera} can later be learnt from it. At most a day at a time.`),
    field("From", time("start", startS)),
    field("To", time("end", endS)),
    noteField("Note"),
  ];
  const asked = await ask("Mark this stretch as good paper", body, { accept: "Mark good" });
  if (!asked) return;
  // In the hour that repeats when summer time ends, only the untouched value says which is meant.
  const sent = (text, timeS) => iso(local(timeS).startsWith(text) ? timeS : unix(text));
  const mark = { start: sent(asked.start, startS), end: sent(asked.end, endS), note: asked.note };
  await write("POST", `cameras/${camera}/marks`, mark);
}
