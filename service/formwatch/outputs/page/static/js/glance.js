// What is read from across the room: the state of each camera, and of the chosen one.

import { byId, h, show } from "./dom.js";
import { clock, duration, fixed, sentence } from "./format.js";
import { silenceS } from "./live.js";
import { link } from "./route.js";
import { ALARMS, STATES, isNew, isStanding, symbol } from "./words.js";

const LONG_LINE = 58;
/** The alarms that a state's own name already announces. */
const IMPLIED = {
  alarm: ["formation", "index_limit"],
  camera_down: ["camera"],
  sensor_fault: ["sensor"],
  model_mismatch: ["reference"],
};

export function showGlance(live) {
  const { lost, readings, alarms } = live;
  const reading = live.detail?.reading ?? { state: lost };
  const standing = lost ? [] : alarms.filter(isStanding);
  const isMixed = readings.some(({ simulated }) => !simulated);
  const tiles = readings.map((each) =>
    tile(each, headline(each, standing), each.camera === reading.camera, isMixed),
  );
  byId("cameras").hidden = tiles.length < 2;
  show(byId("cameras"), tiles);
  show(byId("state"), banner(reading, standing, live));

  const unseen = lost ? 0 : alarms.filter(isNew).length;
  document.title = `${unseen ? `(${unseen}) ` : ""}${headline(reading, standing).name} · formwatch`;
}

/** Name the state; but a camera with a standing alarm of any kind is never shown in grey. */
function headline({ camera, state }, standing) {
  const [name, tone] = STATES[state];
  const alarm = ["calm", "idle"].includes(tone) && standing.find((each) => each.camera === camera);
  if (!alarm) return { name, tone };
  return { name: `${ALARMS[alarm.kind][0]} alarm`, tone: alarm.priority, alarm };
}

function tile({ camera, simulated, formation_index }, { name, tone }, isChosen, isMixed) {
  return h(
    `a.tile.${tone}`,
    {
      href: link({ camera }),
      title: camera,
      "aria-current": isChosen && "true",
      "data-key": camera,
    },
    symbol(tone),
    h("span.name", isMixed && simulated && h("small.simulated", "sim"), camera),
    h("strong", name),
    tone === "calm" && h("span", fixed(formation_index, 2)),
  );
}

function banner(reading, standing, live) {
  const { camera, state, simulated } = reading;
  const { name, tone, alarm } = headline(reading, standing);
  const flags = standing
    .filter((each) => [camera, null].includes(each.camera))
    .filter((each) => each !== alarm && !IMPLIED[state]?.includes(each.kind))
    .map(({ kind, priority }) => h("span.flag", symbol(priority), ALARMS[kind][0]));
  const source = live.detail?.controllable ? "Simulated camera" : "Replay, not live paper";
  const parts = explanation(reading, alarm, live.timeS).filter(Boolean);
  const why = parts.map(sentence).join(" ");
  return h(
    `div.banner.${tone}`,
    symbol(tone),
    h(
      "div",
      { class: why.length > LONG_LINE && "wordy" },
      h("p.whose", h("b", camera), simulated && h("span.simulated", source), flags),
      h("h2", { role: "status" }, name),
      h("p.why", { title: why }, why),
    ),
  );
}

function explanation({ state, diagnosis, formation_class, reason, alarm }, headlined, timeS) {
  if (state === "connecting") return ["waiting for the service"];
  if (state === "stalled") return ["the heartbeat has stopped: see the service’s log"];
  if (state === "silent") {
    const since = timeS && `last heard at ${clock(timeS)}, ${duration(silenceS())} ago`;
    return ["the service is not answering", since];
  }
  const cause = headlined && !headlined.message.endsWith(reason) && headlined.message;
  if (!["normal", "alarm", "better"].includes(state)) {
    return [cause, reason, alarm && "the formation alarm still stands"];
  }
  const looks = alarm && formation_class && formation_class !== "unknown";
  return [
    cause,
    diagnosis ?? `formation ${reason ? "seems" : "is"} like the reference`,
    looks && `looks ${formation_class}`,
    reason && `uncertain: ${reason}`,
  ];
}
