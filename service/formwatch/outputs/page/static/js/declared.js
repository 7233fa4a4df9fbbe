// What the service declares: its values and its kinds of alarm.

import { h } from "./dom.js";
import { UNKNOWN, brief, fixed } from "./format.js";

/** Each value's label, unit, description, aggregation and limit, by its name. */
export const SIGNALS = {};

/** Each alarm kind's label, advice and configured priority. */
export const ALARM_KINDS = {};

export async function loadDeclarations(get) {
  for (const signal of await get("signals")) SIGNALS[signal.name] = signal;
  for (const rule of await get("alarm-kinds")) ALARM_KINDS[rule.kind] = rule;
}

export const titleOf = ({ label, unit }) => (unit ? `${label}, ${unit}` : label);

/** Return a value as text, without its unit. */
export function valueText({ type }, value) {
  if (type === "string") return value?.replaceAll("_", " ") ?? UNKNOWN;
  return type === "integer" ? fixed(value, 0) : brief(value);
}

/** Return a list of `[label, value, description]`. */
export const facts = (rows) =>
  h(
    "dl.facts",
    rows.map(([label, value, title]) => h("div", { title }, h("dt", label), h("dd", value))),
  );

/** Return a list of these declared values of a reading. */
export const readouts = (reading, names) =>
  facts(
    names.map((name) => {
      const [signal, value] = [SIGNALS[name], reading?.[name]];
      const unit = value != null && h("small", signal.unit);
      return [signal.label, [valueText(signal, value), unit], signal.description];
    }),
  );
