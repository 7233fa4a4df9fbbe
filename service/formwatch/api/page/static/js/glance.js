// What is read from across the room: each camera's state, and the chosen one's figures.

import { byId, h, show } from "./dom.js";
import { capital, changeFrom, clock, duration, fixed, brief, signedPercent } from "./format.js";
import { silenceS } from "./live.js";
import { link } from "./route.js";
import { ALARMS, STATES, isNew, isStanding, symbol } from "./words.js";

const OF_FORMATION = ["formation", "index_limit"];

export function showGlance(live) {
  const reading = live.detail?.reading ?? { state: live.lost };
  const alarmsOf = ({ camera }) =>
    live.lost ? [] : live.alarms.filter((alarm) => alarm.camera === camera && isStanding(alarm));
  const cameras = byId("cameras");
  cameras.hidden = live.readings.length < 2;
  show(cameras, live.readings.map((each) => tile(each, alarmsOf(each), each.camera === reading.camera)));
  show(byId("state"), banner(reading, alarmsOf(reading), live));
  show(byId("figures"), figures(reading, live.detail?.counts_dirt));

  const unseen = live.lost ? 0 : live.alarms.filter(isNew).length;
  document.title = `${unseen ? `(${unseen}) ` : ""}${STATES[reading.state][0]} · formwatch`;
}

function tile(reading, alarms, chosen) {
  const { camera, state, simulated } = reading;
  // From a tile, an alarm of any kind must show, even on normal formation.
  const [alarm] = STATES[state][1] === "calm" ? alarms : [];
  const [name, tone] = alarm ? [`${ALARMS[alarm.kind][0]} alarm`, alarm.priority] : STATES[state];
  return h(
    `a.tile.${tone}`,
    { href: link({ camera }), "aria-current": chosen && "true", "data-key": camera },
    symbol(tone),
    h("span.name", camera, simulated && h("small", " sim")),
    h("span.index", fixed(reading.formation_index, 2)),
    h("strong", state === "alarm" ? "Alarm" : name),
  );
}

function banner(reading, alarms, live) {
  const [name, tone] = STATES[reading.state];
  const flags = alarms
    .filter(({ kind }) => reading.state !== "alarm" || !OF_FORMATION.includes(kind))
    .map(({ kind, priority }) => h("span.flag", symbol(priority), `${ALARMS[kind][0]} alarm`));
  const source = live.detail?.controllable ? "Simulated camera" : "Simulated: replayed frames";
  return h(
    `div.banner.${tone}`,
    symbol(tone),
    h(
      "div",
      h("p.whose", h("b", reading.camera), reading.simulated && h("span.simulated", source), flags),
      h("h2", { role: "status" }, name),
      h("p.why", explanation(reading, live)),
    ),
  );
}

function explanation({ state, diagnosis, formation_class, reason, quality, alarm }, { timeS }) {
  if (state === "connecting") return "Waiting for the service.";
  if (state === "stalled") return "The heartbeat has stopped. See the service’s log, and restart it.";
  if (state === "silent") {
    const since = timeS ? ` Last heard at ${clock(timeS)}, ${duration(silenceS())} ago.` : "";
    return `The service is not answering.${since}`;
  }
  const hasVerdict = ["normal", "alarm", "better"].includes(state);
  const named = alarm && formation_class && formation_class !== "unknown";
  const parts = hasVerdict
    ? [
        diagnosis ?? "formation is like the reference",
        named && `looks ${formation_class}`,
        quality !== "good" && reason && `uncertain: ${reason}`,
      ]
    : [reason, alarm && "the formation alarm still stands"];
  return parts.filter(Boolean).map((part) => `${capital(part)}.`).join(" ");
}

function figures(reading, countsDirt) {
  const { formation_index: index, reference_index: reference, index_limit: limit } = reading;
  const change = changeFrom(reference, index);
  const { anisotropy, dirt_per_m2: specks } = reading;
  const lean = anisotropy > 1.02 ? "along MD" : anisotropy < 0.98 ? "along CD" : "no direction";
  return [
    figure("Formation index", fixed(index, 2), "%", [
      change !== null && `${signedPercent(change)} on ${fixed(reference, 2)}`,
      limit && `limit ${limit}`,
    ]),
    figure("Floc size", fixed(reading.floc_size_mm, 1), "mm", []),
    figure("Anisotropy", fixed(anisotropy, 2), "", [anisotropy != null && lean]),
    countsDirt &&
      figure("Dirt", brief(reading.dirt_ppm), "ppm", [specks != null && `${brief(specks)} per m²`]),
  ];
}

const figure = (name, value, unit, notes) =>
  h(
    "div.figure.panel",
    h("h3", name),
    h("p.value", value, h("small", unit)),
    h("p.note", notes.filter(Boolean).join(" · ")),
  );
