// What is read from across the room: the state of each camera, and of the chosen one.

import { ALARM_KINDS } from "./declared.js";
import { byId, h, show } from "./dom.js";
import { clock, duration, fixed, sentence } from "./format.js";
import { silenceS } from "./live.js";
import { link, route } from "./route.js";
import { PRIORITIES, STATES, alarmMessage, isNew, isStanding, symbol } from "./words.js";

const VERDICTS = ["normal", "alarm", "better"];

export function showGlance(live) {
  const { lost, readings, alarms, detail } = live;
  const reading = detail?.reading ?? { state: lost ?? "unknown_camera", camera: route().camera };
  const standing = lost ? [] : alarms.filter(isStanding);
  const isMixed = readings.some(({ simulated }) => !simulated);
  const tiles = readings.map((each) =>
    tile(each, headlines(each, standing)[0], each.camera === reading.camera, isMixed),
  );
  byId("cameras").hidden = tiles.length < (detail ? 2 : 1);
  show(byId("cameras"), tiles);
  const [worst, ...others] = headlines(reading, standing);
  const shared = standing.filter(({ camera }) => camera === null).map(alarmHeadline);
  show(byId("state"), banner(reading, worst, [...others, ...shared], live));

  const unseen = lost ? 0 : alarms.filter(isNew).length;
  document.title = `${unseen ? `(${unseen}) ` : ""}${worst.name} · formwatch`;
}

/** List what a camera has to report, the highest priority first. It is never empty. */
function headlines({ camera, state }, standing) {
  const { name, tone, kind } = STATES[state];
  if (tone === "lost") return [{ name, tone }];
  const own = standing.filter((alarm) => camera && alarm.camera === camera);
  const found = own.map((alarm) => ({
    ...alarmHeadline(alarm),
    ...(alarm.kind === kind && { name }),
  }));
  // A fault shows as a state before its alarm's delay has passed.
  const explainsState = (alarm) =>
    alarm.kind === kind || (state === "alarm" && ALARM_KINDS[alarm.kind].out_of_limits);
  if (kind && !own.some(explainsState)) found.push({ name, tone: ALARM_KINDS[kind].priority });
  // Within a priority, what is shelved comes last, and what explains the state comes first.
  const rank = (each) =>
    4 * PRIORITIES.indexOf(each.tone) + (each.isShelved ? 2 : 0) + (each.name === name ? 0 : 1);
  return found.length ? found.sort((a, b) => rank(a) - rank(b)) : [{ name, tone }];
}

const alarmHeadline = (alarm) => ({
  name: `${ALARM_KINDS[alarm.kind].label} alarm`,
  tone: alarm.priority,
  isShelved: alarm.state === "shelved",
  alarm,
});

const shortName = ({ name, isShelved }) =>
  name.replace(/ alarm$/, "") + (isShelved ? ", shelved" : "");

function tile({ camera, simulated, formation_index }, worst, isChosen, isMixed) {
  const attributes = { title: `${camera}: ${worst.name}`, "aria-current": isChosen && "true" };
  return h(
    `a.tile.${worst.tone}`,
    { href: link({ camera }), "data-key": camera, ...attributes },
    symbol(worst.tone),
    h("span.name", isMixed && simulated && h("small.simulated", "sim"), camera),
    h("span.index", fixed(formation_index, 2)),
    h("strong", shortName(worst)),
  );
}

function banner(reading, worst, others, live) {
  const source = live.detail?.controllable ? "Simulated camera" : "Replay, not live paper";
  const flags = new Map(others.map((other) => [shortName(other), other.tone]));
  const why = explanation(reading, worst, live).filter(Boolean).map(sentence).join(" ");
  return h(
    `div.banner.${worst.tone}`,
    symbol(worst.tone),
    h(
      "p.whose",
      h("b", { title: reading.camera }, reading.camera),
      reading.simulated && h("span.simulated", source),
      [...flags].map(([name, tone]) =>
        h("span.flag", { title: name }, symbol(tone), h("span", name)),
      ),
    ),
    h("h2", { role: "status" }, worst.name, worst.isShelved && h("small", " shelved")),
    h("p.why", { title: why }, why),
  );
}

function explanation({ state, diagnosis, formation_class, reason }, { alarm }, { timeS }) {
  if (state === "connecting") return ["waiting for the service"];
  if (state === "stalled") return ["the heartbeat has stopped: see the service’s log"];
  if (state === "unknown_camera")
    return ["the service has no camera of this name: choose one above"];
  if (state === "silent") {
    const since = timeS && `last heard at ${clock(timeS)}, ${duration(silenceS())} ago`;
    return ["the service is not answering", since];
  }
  const isOfFormation = alarm?.kind === "formation";
  const cause = (isOfFormation && diagnosis) || (alarm && alarmMessage(alarm));
  if (!VERDICTS.includes(state)) {
    const isOfState = !alarm || alarm.kind === STATES[state].kind;
    return isOfState ? [reason ?? cause] : [cause, `no verdict now: ${reason}`];
  }
  const isLikeReference =
    state === "normal" && `formation ${reason ? "seems" : "is"} like the reference`;
  return [
    cause ?? diagnosis ?? isLikeReference,
    isOfFormation &&
      ![null, "unknown", "good"].includes(formation_class) &&
      `looks ${formation_class}`,
    reason && `uncertain: ${reason}`,
  ];
}
