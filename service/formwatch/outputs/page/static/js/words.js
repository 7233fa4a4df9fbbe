// What the service's states and alarm kinds are called here, and how each is marked.

import { h } from "./dom.js";

/** Each state's name and tone. Only the tones of alarms have a colour. */
export const STATES = {
  normal: ["Normal", "calm"],
  alarm: ["Formation alarm", "high"],
  better: ["Better", "calm"],
  starting: ["Starting", "idle"],
  no_model: ["No reference", "idle"],
  learning: ["Learning", "idle"],
  model_mismatch: ["Reference unfit", "medium"],
  sheet_break: ["Sheet break", "idle"],
  stopped: ["Machine stopped", "idle"],
  settling: ["Settling", "idle"],
  sensor_fault: ["Sensor fault", "medium"],
  camera_down: ["Camera down", "medium"],
  stalled: ["Not measuring", "lost"],
  // The page's own, for when the service has not said.
  silent: ["No connection", "lost"],
  connecting: ["Connecting", "idle"],
};

/** Each alarm kind's name, and what to do first. */
export const ALARMS = {
  formation: [
    "Formation",
    "Compare the pictures and see which floc sizes rose. Check what changed at the wet end: jet-to-wire ratio, consistency, retention aid, drainage.",
  ],
  index_limit: [
    "Index limit",
    "The formation index is over this grade’s absolute limit. Act as for a formation alarm; learning a new reference will not clear it.",
  ],
  dirt: ["Dirt", "Check screens, cleaners and broke, and note the reel."],
  camera: [
    "Camera",
    "Formation is not being watched. Check the camera’s power, cable and trigger; the service keeps trying by itself.",
  ],
  sensor: [
    "Sensor",
    "The fault is in the lamp, strobe, lens or window, not in the paper. Do as the message says, and do not learn until it is mended.",
  ],
  reference: [
    "Reference",
    "The reference no longer fits, as after a wire change. Learn a new one while the paper is good.",
  ],
  unmonitored: [
    "Unmonitored",
    "Paper has been made for a long time with no verdict. Mend the cause named; usually this grade needs a reference.",
  ],
  link: [
    "DCS link",
    "Grade and reel may be out of date, and breaks are not being signalled. Have the link checked.",
  ],
  storage: [
    "Storage",
    "Watching goes on, but history is being lost. Have the service’s disk freed or replaced.",
  ],
};

const SIGNS = { calm: "✓", idle: "–", lost: "?", high: "!!!", medium: "!!", low: "!" };

/** Each tone has a shape and a sign of its own, so that colour never tells alone. */
export const symbol = (tone) => h(`span.symbol.${tone}`, { "aria-hidden": "true" }, SIGNS[tone]);

/** Tell whether an alarm is present, and neither shelved nor suppressed. */
export const isStanding = ({ state }) => state === "unacknowledged" || state === "acknowledged";

export const isNew = ({ state }) => state.endsWith("unacknowledged");
