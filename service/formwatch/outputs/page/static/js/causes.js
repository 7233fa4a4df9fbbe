// Which process variables moved with a value.

import { request } from "./api.js";
import { SIGNALS, titleOf } from "./declared.js";
import { ask, field, select } from "./dialogs.js";
import { h, show, table } from "./dom.js";
import { brief, duration, sentence, timeSpan } from "./format.js";
import { periodQuery } from "./period.js";

const MAX_ROWS = 8;
const TIMEOUT_S = 60;

const COLUMNS = [
  ["Variable", ({ name }) => name, "text"],
  ["Moved with it", ({ significant }) => (significant ? h("b", "yes") : "no more than by chance")],
  ["Direction", ({ direction }) => (direction > 0 ? "same" : "opposite")],
  ["Earlier by", ({ lag_s }) => duration(lag_s), "number"],
  ["Effect over its range", ({ slope, change }) => brief(Math.abs(slope) * change), "number"],
];

/** Return an element that is filled when the service has ranked the variables. */
export function causes(path, query) {
  const element = h("div.causes.listing", h("p.quiet", "Comparing…"));
  request(path, { query, timeoutS: TIMEOUT_S }).then(
    (ranking) => show(element, describe(ranking)),
    (error) => show(element, h("p.quiet", sentence(error.message))),
  );
  return element;
}

function describe({ findings, causes, not_compared: left }) {
  const compared = causes.filter(({ direction }) => direction !== 0);
  return [
    findings.map((finding) => h("p", finding)),
    compared.length > 0 && table(COLUMNS, compared.slice(0, MAX_ROWS)),
    compared.length > MAX_ROWS && h("p.quiet", `The first ${MAX_ROWS} of ${compared.length}.`),
    left.length > 0 &&
      h("p.quiet", `Constant, or known too seldom to compare: ${left.join(", ")}.`),
  ];
}

export function showCauses(camera, period) {
  const result = h("div");
  const rank = (value) =>
    result.replaceChildren(causes(`cameras/${camera}/causes`, { ...periodQuery(period), value }));
  const values = Object.values(SIGNALS).filter(({ paper_property }) => paper_property);
  const options = values.map((signal) => [signal.name, titleOf(signal)]);
  rank("formation_index");
  ask("What moved with it?", [
    h(
      "p.quiet",
      `${camera}, ${timeSpan(period.startS, period.endS)}. Moving with a value is no proof of causing it.`,
    ),
    field("Value", select("value", options, "formation_index", rank)),
    result,
  ]);
}
