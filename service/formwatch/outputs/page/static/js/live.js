// The present, asked for twice a second. A value that may be old becomes unknown.

import { ApiError, request } from "./api.js";
import { loadDeclarations } from "./declared.js";
import { unix } from "./format.js";
import { poll } from "./poll.js";
import { route } from "./route.js";

const PAUSE_S = 0.5;
const TIMEOUT_S = 2;
const HEARTBEAT_S = 3.5;

/**
 * While `lost` is set, `machine` is null, readings hold no numbers, and `alarms` is the last list
 * heard. `timeS` is the service's time at its last answer: the browser's clock is never used.
 * `detail` is the chosen camera's, and null if the address names an unknown one.
 */
export const live = {
  lost: "connecting",
  timeS: null,
  readings: [],
  detail: null,
  alarms: [],
  machine: null,
};

const listeners = [];
const beats = new Map();
let heardS = 0;

const steadyS = () => performance.now() / 1000;

export const onLive = (listener) => listeners.push(listener);

export const cameraName = () => live.detail?.reading.camera;

export const hasProcessVariables = () => Object.keys(live.machine?.process ?? {}).length > 0;

/** Return a test of whether the chosen camera has this analyzer. */
export const runs = (analyzer) => () => live.detail.analyzers.includes(analyzer);

export const silenceS = () => steadyS() - heardS;

export const refresh = poll(
  load,
  (heard, error) => (error ? fail(error) : hear(heard)),
  () => PAUSE_S,
);

/** A hidden tab's timers are slowed, so what it shows on coming back may be minutes old. */
export function wake() {
  if (!live.lost && silenceS() > PAUSE_S + TIMEOUT_S) lose("connecting");
  refresh();
}

async function load(signal) {
  const get = (path) => request(path, { signal, timeoutS: TIMEOUT_S });
  // After a lost connection, the service may have another configuration.
  if (live.lost) await loadDeclarations(get);
  const [readings, alarms, machine] = await Promise.all(["cameras", "alarms", "machine"].map(get));
  const asked = route().camera ?? readings[0].camera;
  const exists = readings.some(({ camera }) => camera === asked);
  return {
    readings,
    alarms,
    machine,
    detail: exists ? await get(`cameras/${asked}/detail`) : null,
  };
}

function hear({ readings, alarms, machine, detail }) {
  const stopped = readings.filter(hasStopped).map(({ camera }) => camera);
  const isStopped = ({ camera }) => stopped.includes(camera);
  Object.assign(live, { readings, alarms, machine, detail, timeS: unix(readings[0].time) });
  if (readings.every(isStopped)) return lose("stalled");
  heardS = steadyS();
  live.lost = null;
  live.readings = readings.map((each) => (isStopped(each) ? emptied(each, "stalled") : each));
  if (detail && isStopped(detail.reading)) live.detail = emptiedDetail(detail, "stalled");
  publish();
}

function hasStopped({ camera, heartbeat, state }) {
  if (beats.get(camera)?.heartbeat !== heartbeat) beats.set(camera, { heartbeat, atS: steadyS() });
  return state === "stalled" || steadyS() - beats.get(camera).atS > HEARTBEAT_S;
}

function fail(error) {
  // A fault in drawing lands here too, or it would leave the last numbers standing.
  if (!(error instanceof ApiError)) reportError(error);
  lose("silent");
}

function lose(why) {
  live.lost = why;
  live.machine = null;
  live.readings = live.readings.map((reading) => emptied(reading, why));
  live.detail &&= emptiedDetail(live.detail, why);
  publish();
}

const emptied = ({ camera, simulated }, state) => ({ camera, simulated, state });

const emptiedDetail = (detail, state) => ({
  ...detail,
  reading: emptied(detail.reading, state),
  bands: [],
  contributions: [],
  dirt: null,
  wire_mark: null,
});

function publish() {
  for (const listener of listeners) listener(live);
}
