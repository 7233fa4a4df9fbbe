// The alarm list, which is on every view.

import { write } from "./access.js";
import { showAlarmPicture } from "./alarm-picture.js";
import { ask, field, noteField, select } from "./dialogs.js";
import { button, byId, h, show, table } from "./dom.js";
import { capital, clock, momentNear, sentence, unix } from "./format.js";
import { link } from "./route.js";
import { ALARMS, isNew, symbol } from "./words.js";

const ORDER = [
  "unacknowledged",
  "acknowledged",
  "returned_unacknowledged",
  "suppressed",
  "shelved",
];
const SHELF_TIMES = [
  [900, "15 minutes"],
  [3600, "1 hour"],
  [8 * 3600, "8 hours"],
  [24 * 3600, "24 hours"],
];

export function showAlarms({ alarms, lost, timeS }) {
  const when = (time) => momentNear(unix(time), timeS);
  const columns = [
    ["Priority", ({ priority }) => [symbol(priority), capital(priority)], "priority"],
    ["Since", ({ since }) => when(since), "since"],
    ["Alarm", (alarm) => what(alarm, when), "wide"],
    ["", (alarm) => !lost && actions(alarm), "actions"],
  ];
  // Within each state, the service's order by priority stays.
  const rank = ({ state }) => ORDER.indexOf(state);
  const rows = [...alarms].sort((a, b) => rank(a) - rank(b));
  const unseen = alarms.filter(isNew);
  const count = alarms.length ? `${alarms.length} listed, ${unseen.length} unacknowledged` : "";
  const stale = timeS ? `as last heard at ${clock(timeS)}: not live` : "";
  show(
    byId("alarms"),
    h(
      "div.heading",
      h("h3", "Alarms"),
      h("span.quiet.wide", lost ? stale : count),
      !lost && unseen.length > 1 && button("Acknowledge all", () => acknowledge(unseen)),
    ),
    table(columns, rows, lost ? "Not known." : "No alarms.", ({ id, state, priority }) => ({
      "data-key": id,
      class: `${state} ${priority}`,
    })),
  );
}

function what(alarm, when) {
  const { camera, kind, message, state } = alarm;
  const status = {
    unacknowledged: "Unacknowledged",
    acknowledged: `Acknowledged by ${alarm.acknowledged_by}`,
    returned_unacknowledged: "Returned to normal, unacknowledged",
    suppressed: "Suppressed by a break, stop or grade change",
    shelved:
      alarm.shelved_until && `Shelved by ${alarm.shelved_by} until ${when(alarm.shelved_until)}`,
  }[state];
  return [
    h("p.message", { title: message }, h("b", ALARMS[kind][0]), `: ${message}`),
    h(
      "p.status",
      camera && [h("a", { href: link({ camera, view: "watch" }) }, camera), " · "],
      status,
    ),
  ];
}

function actions(alarm) {
  const { id, kind, camera, message, since } = alarm;
  return [
    // The second half of a double click would land on whichever alarm had moved up.
    isNew(alarm) &&
      button("Acknowledge", (click) => click.detail < 2 && acknowledge([alarm]), {
        class: "primary",
      }),
    alarm.state === "shelved"
      ? button("Unshelve", () => write("POST", `alarms/${id}/unshelve`))
      : button("Shelve…", () => shelve(alarm)),
    button(camera ? "Picture" : "Advice", () => showAlarmPicture(id, kind, camera, message, since)),
  ];
}

async function acknowledge(alarms) {
  for (const { id } of alarms) {
    if (!(await write("POST", `alarms/${id}/ack`))) return;
  }
}

async function shelve({ id, kind, message }) {
  const body = [
    h("p", sentence(message)),
    field("For", select("duration_s", SHELF_TIMES, 3600)),
    noteField("Why"),
    h("p.quiet", "It comes back by itself if the cause is still there."),
  ];
  const asked = await ask(`Shelve: ${ALARMS[kind][0]} alarm`, body, { accept: "Shelve" });
  if (asked)
    write("POST", `alarms/${id}/shelve`, { ...asked, duration_s: Number(asked.duration_s) });
}
