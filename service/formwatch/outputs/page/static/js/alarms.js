// The alarm list, which is on every view.

import { action, send, write } from "./access.js";
import { showAlarmDialog } from "./alarm-dialog.js";
import { ALARM_KINDS } from "./declared.js";
import { ask, field, noteField, select } from "./dialogs.js";
import { button, byId, h, show } from "./dom.js";
import { clock, momentNear, sentence, unix } from "./format.js";
import { link } from "./route.js";
import { alarmMessage, isNew, isStanding, symbol } from "./words.js";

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
  // Within each state, the service's order by priority stays.
  const rank = ({ state }) => ORDER.indexOf(state);
  const sorted = [...alarms].sort((a, b) => rank(a) - rank(b));
  // Sixteen cameras can have the same alarm, and its advice is needed once.
  const needsAdvice = (alarm) =>
    alarm.state !== "shelved" &&
    alarm === sorted.find((other) => other.kind === alarm.kind && isStanding(other));
  const items = sorted.map((alarm) => item(alarm, timeS, needsAdvice(alarm), lost));
  const unseen = alarms.filter(isNew);
  const count = alarms.length ? `${alarms.length} listed, ${unseen.length} new` : "";
  const stale = timeS ? `as last heard at ${clock(timeS)}: not live` : "";
  show(
    byId("alarms"),
    h(
      "div.heading",
      h("h3", "Alarms"),
      h("span.quiet.wide", lost ? stale : count),
      !lost &&
        unseen.length > 1 &&
        action("acknowledge", "Acknowledge all", () => acknowledge(unseen)),
    ),
    items.length ? h("ul.scroll", items) : h("p.quiet", lost ? "Not known." : "No alarms."),
  );
}

function item(alarm, timeS, needsAdvice, lost) {
  const { id, camera, kind, priority, state, since, message, first_message: first } = alarm;
  const when = (time) => momentNear(unix(time), timeS);
  const { label, advice } = ALARM_KINDS[kind];
  // The dialog always has both messages. Here a change in the numbers alone is not worth a line.
  const wording = (text) => text.replace(/[\d.]/g, "");
  const hasChanged = first && wording(first) !== wording(message);
  return h(
    `li.${state}.${priority}`,
    { "data-key": id },
    h(
      "div.heading",
      h(
        "p.wide",
        { title: `Priority: ${priority}` },
        symbol(priority),
        h("b", label),
        camera && h("a", { href: link({ camera, view: "watch" }) }, camera),
      ),
      !lost && actions(alarm),
    ),
    h(
      "p.message",
      sentence(alarmMessage(alarm)),
      hasChanged && h("span.quiet", ` At first: ${first}.`),
    ),
    h(
      "p.status",
      h("span", `${when(since)} · ${sentence(status(alarm, when))} `),
      needsAdvice && advice,
    ),
  );
}

function status(alarm, when) {
  if (alarm.state === "shelved") {
    const { shelved_by: who, shelved_until: until, shelved_note: note, active } = alarm;
    const cause = active ? "The cause is still there." : "The cause has gone.";
    return `Shelved by ${who} until ${when(until)}${note ? `: ${note}` : ""}. ${cause}`;
  }
  return {
    unacknowledged: "Unacknowledged",
    acknowledged: `Acknowledged by ${alarm.acknowledged_by}`,
    returned_unacknowledged: "Returned to normal",
    suppressed: "Suppressed by a break, stop or grade change",
  }[alarm.state];
}

const actions = (alarm) =>
  h(
    "div.actions",
    isNew(alarm) &&
      action("acknowledge", "Acknowledge", () => acknowledge([alarm]), { class: "primary" }),
    alarm.state === "shelved"
      ? action("unshelve", "Unshelve", () => write("POST", `alarms/${alarm.id}/unshelve`))
      : action("shelve", "Shelve…", () => shelve(alarm)),
    button(alarm.camera ? "Picture" : "Advice", () => showAlarmDialog(alarm)),
  );

async function acknowledge(alarms) {
  for (const { id } of alarms) {
    if (!(await write("POST", `alarms/${id}/ack`))) return;
  }
}

function shelve(alarm) {
  const { id, kind } = alarm;
  const body = [
    h("p", sentence(alarmMessage(alarm))),
    field("For", select("duration_s", SHELF_TIMES, 3600)),
    noteField("Why"),
    h("p.quiet", "It comes back by itself if the cause is still there."),
  ];
  const check = ({ duration_s, note }) =>
    send("POST", `alarms/${id}/shelve`, { duration_s: Number(duration_s), note });
  ask(`Shelve: ${ALARM_KINDS[kind].label} alarm`, body, { accept: "Shelve", check });
}
