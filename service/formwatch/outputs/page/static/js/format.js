// Numbers and times as they are shown. Times are Unix seconds, shown in the browser's zone.

export const UNKNOWN = "—";

export const fixed = (value, digits) => (value == null ? UNKNOWN : value.toFixed(digits));

/** Return about three significant figures. */
export const brief = (value) =>
  fixed(value, Math.abs(value) >= 100 ? 0 : Math.abs(value) >= 10 ? 1 : 2);

/** Return up to five significant figures, for a number whose scale is not known. */
export const precise = (value) => (value == null ? UNKNOWN : `${+value.toPrecision(5)}`);

export const percent = (share) => (share == null ? UNKNOWN : `${Math.round(100 * share)}%`);

export function signedPercent(share) {
  if (share == null) return UNKNOWN;
  const whole = Math.round(100 * share);
  return `${whole > 0 ? "+" : whole < 0 ? "−" : ""}${Math.abs(whole)}%`;
}

export const changeFrom = (reference, value) =>
  reference && value != null ? value / reference - 1 : null;

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const sentence = (text) => `${capital(text).replace(/\.$/, "")}.`;

export const words = (name) => capital(name.replaceAll("_", " "));

export function duration(seconds) {
  if (seconds == null) return UNKNOWN;
  if (seconds < 100) return `${Math.round(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 100) return `${minutes} min`;
  if (minutes < 48 * 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return `${Math.round(minutes / 1440)} days`;
}

export const unix = (time) => Date.parse(time) / 1000;

export const iso = (timeS) => new Date(1000 * timeS).toISOString();

/** Return `2031-05-17T14:03:09`, as a datetime-local input takes it. */
export const local = (timeS) =>
  iso(timeS - 60 * new Date(1000 * timeS).getTimezoneOffset()).slice(0, 19);

export const clock = (timeS) => local(timeS).slice(11);

export const moment = (timeS) => local(timeS).replace("T", " ");

/** Leave out the date if it is that of `otherS`. */
export const momentNear = (timeS, otherS) =>
  local(timeS).startsWith(local(otherS).slice(0, 10)) ? clock(timeS) : moment(timeS);

export const timeSpan = (startS, endS) => `${moment(startS)} to ${momentNear(endS, startS)}`;
