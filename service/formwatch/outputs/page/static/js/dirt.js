// Dirt by size and by type, on a camera that counts it.

import { byId, h, show, table } from "./dom.js";
import { brief } from "./format.js";

const COLUMNS = [
  ["Size, mm²", (row) => row.type ?? size(row)],
  ["per m²", (row) => brief(row.count_per_m2), "number"],
  ["ppm", (row) => brief(row.ppm), "number"],
];

const size = ({ from_mm2, to_mm2 }) => (to_mm2 ? `${from_mm2}–${to_mm2}` : `over ${from_mm2}`);

export function showDirt({ detail }) {
  const dirt = detail?.dirt;
  const found = dirt && `${dirt.count} in ${brief(dirt.inspected_m2)} m²`;
  byId("dirt").hidden = !detail?.counts_dirt;
  show(
    byId("dirt"),
    h("div.heading", h("h3", "Dirt"), h("span.quiet", found)),
    table(COLUMNS, dirt ? [...dirt.classes, ...dirt.types] : [], "Not known."),
  );
}
