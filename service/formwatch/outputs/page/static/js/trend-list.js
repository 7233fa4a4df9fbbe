// Which values are trended. The choice is kept in the address.

import { SIGNALS, titleOf } from "./declared.js";
import { ask } from "./dialogs.js";
import { h } from "./dom.js";
import { live } from "./live.js";
import { go, parameters } from "./route.js";

const PROCESS_PREFIX = "process.";
const DEFAULT_VARIABLES = 2;
const MAX_TRENDS = 8;

export const processTrendId = (name) => PROCESS_PREFIX + name;

/** List everything that has a history of numbers: declared values, then process variables. */
function offeredTrends() {
  const limits = Object.values(SIGNALS).map(({ limit }) => limit);
  const isTrend = ({ name, type, aggregation }) =>
    ["mean", "peak", "range"].includes(aggregation) && type !== "string" && !limits.includes(name);
  const signals = Object.values(SIGNALS).filter(isTrend);
  const variables = Object.entries(live.machine?.process ?? {});
  return [
    ...signals.map((signal) => ({ ...signal, id: signal.name })),
    ...variables.map(([name, { unit, description }]) => ({
      id: processTrendId(name),
      name,
      label: name,
      unit,
      description,
      isProcess: true,
    })),
  ];
}

export function chosenTrends() {
  const offered = offeredTrends();
  const find = (ids) => ids.flatMap((id) => offered.filter((trend) => trend.id === id));
  const asked = find([...new Set(parameters().get("trends")?.split(","))]);
  if (asked.length) return asked.slice(0, MAX_TRENDS);
  return [
    ...find(["formation_index", live.detail?.counts_dirt ? "dirt_ppm" : "floc_size_mm"]),
    ...offered.filter(({ isProcess }) => isProcess).slice(0, DEFAULT_VARIABLES),
  ];
}

const chosenIds = () => chosenTrends().map(({ id }) => id);

export const areTrended = (ids) => ids.every((id) => chosenIds().includes(id));

/** Add these trends, in place of the last ones if there is no room; or remove them. */
export function toggleTrends(ids) {
  const others = chosenIds().filter((id) => !ids.includes(id));
  showTrends(areTrended(ids) ? others : [...others.slice(0, MAX_TRENDS - ids.length), ...ids]);
}

export const showTrends = (ids) => go({ view: "watch", trends: ids.join() || null });

export function chooseTrends() {
  const before = chosenIds();
  const box = (trend) =>
    h(
      "label",
      { title: trend.description },
      h("input", { type: "checkbox", name: trend.id, checked: before.includes(trend.id) }),
      titleOf(trend),
    );
  const group = (title, trends) =>
    trends.length > 0 && [h("h3", title), h("div.columns", trends.map(box))];
  const offered = offeredTrends();
  const body = [
    group(
      "Paper",
      offered.filter((trend) => trend.paper_property),
    ),
    group(
      "Other values",
      offered.filter((trend) => !trend.paper_property && !trend.isProcess),
    ),
    group(
      "Process variables",
      offered.filter((trend) => trend.isProcess),
    ),
  ];
  function check(fields) {
    const ids = new Set([...before.filter((id) => id in fields), ...Object.keys(fields)]);
    if (ids.size > MAX_TRENDS) throw new Error(`choose at most ${MAX_TRENDS} values`);
    showTrends([...ids]);
  }
  ask("Values to trend", body, { accept: "Show", check });
}
