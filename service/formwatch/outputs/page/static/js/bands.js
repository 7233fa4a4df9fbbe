// Each octave of floc sizes against the reference.

import { byId, h, show, table } from "./dom.js";
import { changeFrom, fixed, signedPercent } from "./format.js";

const LEAST_SCALE = 0.25;
const BLAMED_WITH_THE_LARGEST = 0.75;

export function showBands({ detail }) {
  const rows = detail ? bandsOf(detail) : [];
  const changes = rows.map(({ change }) => change ?? 0);
  const scale = Math.max(LEAST_SCALE, ...changes.map(Math.abs));
  const blamedFrom = BLAMED_WITH_THE_LARGEST * Math.max(0.01, ...changes);
  const isBlamed = ({ change }) => detail.reading.state === "alarm" && change >= blamedFrom;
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
    table(columns, rows, "Not known.", (row) => ({ class: isBlamed(row) && "blamed" })),
  );
}

function bandsOf({ bands, contributions }) {
  const rows = bands
    .filter(({ value }) => value !== null)
    .map(({ from_mm, to_mm, value, reference }) => ({
      size: `${from_mm}–${to_mm} mm`,
      value,
      reference,
      change: changeFrom(reference, value),
    }));
  // Clouds are larger than any octave, and can rise while every octave falls.
  const clouds = contributions.find(({ direction }) => direction === "any");
  return clouds ? [...rows, { size: "Clouds", change: clouds.change }] : rows;
}

function bar(change, scale) {
  const half = (50 * (change ?? 0)) / scale;
  const style = `left: ${50 + Math.min(0, half)}%; width: ${Math.abs(half)}%`;
  return h("div.track", h("div", { style }));
}
