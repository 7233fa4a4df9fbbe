// What the service's states are called here, and how each priority is marked.

import { h } from "./dom.js";

/** Each state's name, and either its tone or the kind of alarm whose priority it takes. */
export const STATES = {
  normal: { name: "Normal", tone: "calm" },
  better: { name: "Better", tone: "calm" },
  alarm: { name: "Formation alarm", kind: "formation" },
  model_mismatch: { name: "Reference unfit", kind: "reference" },
  sensor_fault: { name: "Sensor fault", kind: "sensor" },
  camera_down: { name: "Camera down", kind: "camera" },
  starting: { name: "Starting", tone: "idle" },
  no_model: { name: "No reference", tone: "idle" },
  learning: { name: "Learning", tone: "idle" },
  sheet_break: { name: "Sheet break", tone: "idle" },
  stopped: { name: "Machine stopped", tone: "idle" },
  settling: { name: "Settling", tone: "idle" },
  stalled: { name: "Not measuring", tone: "lost" },
  // The page's own states.
  silent: { name: "No connection", tone: "lost" },
  connecting: { name: "Connecting", tone: "idle" },
  unknown_camera: { name: "Unknown camera", tone: "lost" },
};

export const PRIORITIES = ["high", "medium", "low"];

const SIGNS = { calm: "✓", idle: "–", lost: "?", high: "!!!", medium: "!!", low: "!" };

/** Each tone has a shape and a sign of its own, so that nothing depends on colour alone. */
export const symbol = (tone) => h(`span.symbol.${tone}`, { "aria-hidden": "true" }, SIGNS[tone]);

/** Return whether an alarm's cause is present, and is not suppressed. It may be shelved. */
export const isStanding = ({ active, state }) => active && state !== "suppressed";

export const isNew = ({ state }) => state.endsWith("unacknowledged");

/** An alarm keeps its worst message, which must not be read as the present value. */
export const alarmMessage = ({ message, first_message: first }) =>
  first && first !== message ? `at its worst: ${message}` : message;
