// Each octave of floc sizes against the reference.

import { ALARM_KINDS } from "./declared.js";
import { byId, h, show, table } from "./dom.js";
import { changeFrom, fixed, signedPercent } from "./format.js";

const MIN_SCALE = 0.25;

export function showBands({ detail }) {
  const rows = detail ? bandsOf(detail) : [];
  const scale = Math.max(MIN_SCALE, ...rows.map(({ change }) => Math.abs(change ?? 0)));
  const isBlamed = ({ blamed }) => blamed && detail.reading.state === "alarm";
  const columns = [
    ["Floc size", ({ size }) => size],
    ["Now", ({ value }) => value !== undefined && fixed(value, 2), "number"],
    ["Ref.", ({ reference }) => reference !== undefined && fixed(reference, 2), "number quiet"],
    ["less ◂ ▸ more", ({ change }) => bar(change, scale), "deviation"],
    ["", ({ change }) => signedPercent(change), "number change"],
  ];
  show(
    byId("bands"),
    h("div.heading", h("h3", "Bands"), h("span.quiet", "variation, %")),
    table(columns, rows, "Not known.", (row) => ({
      class: isBlamed(row) && `blamed ${ALARM_KINDS.formation.priority}`,
    })),
  );
}

function bandsOf({ bands, contributions }) {
  const rows = bands
    .filter(({ value }) => value !== null)
    .map(({ from_mm, to_mm, value, reference, blamed }) => ({
      size: `${from_mm}–${to_mm} mm`,
      value,
      reference,
      blamed,
      change: changeFrom(reference, value),
    }));
  // Clouds are larger than any octave, and can rise while every octave falls.
  const clouds = contributions.find(({ direction }) => direction === "any");
  return clouds
    ? [...rows, { size: "Clouds", change: clouds.change, blamed: clouds.blamed }]
    : rows;
}

function bar(change, scale) {
  const half = (50 * (change ?? 0)) / scale;
  const style = `left: ${50 + Math.min(0, half)}%; width: ${Math.abs(half)}%`;
  return h("div.track", h("div", { style }));
}
