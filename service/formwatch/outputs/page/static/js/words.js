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

/** Each alarm kind's name and advice, as the service declares them. */
export const ALARMS = {};

const SIGNS = { calm: "✓", idle: "–", lost: "?", high: "!!!", medium: "!!", low: "!" };

/** Each tone has a shape and a sign of its own, so that colour never tells alone. */
export const symbol = (tone) => h(`span.symbol.${tone}`, { "aria-hidden": "true" }, SIGNS[tone]);

/** Tell whether an alarm is present, and neither shelved nor suppressed. */
export const isStanding = ({ state }) => state === "unacknowledged" || state === "acknowledged";

export const isNew = ({ state }) => state.endsWith("unacknowledged");
