// The chosen camera's large figures.

import { byId, h, show } from "./dom.js";
import { brief, changeFrom, fixed, signedPercent } from "./format.js";

export function showFigures({ detail }) {
  show(byId("figures"), figures(detail?.reading ?? {}, detail?.counts_dirt));
}

function figures(reading, countsDirt) {
  const { formation_index: index, reference_index: reference, index_limit: limit } = reading;
  const change = changeFrom(reference, index);
  const { anisotropy, dirt_per_m2: specks } = reading;
  const lean = anisotropy > 1.02 ? "along MD" : anisotropy < 0.98 ? "along CD" : "no direction";
  return [
    figure(limit ? `Index, limit ${limit}` : "Formation index", fixed(index, 2), "%", [
      change !== null && `ref. ${fixed(reference, 2)}`,
      change !== null && signedPercent(change),
    ]),
    figure("Floc size", fixed(reading.floc_size_mm, 1), "mm", []),
    figure("Anisotropy", fixed(anisotropy, 2), "", [anisotropy != null && lean]),
    countsDirt &&
      figure("Dirt", brief(reading.dirt_ppm), "ppm", [specks != null && `${brief(specks)} per m²`]),
  ];
}

const figure = (name, value, unit, notes) =>
  h(
    "div.figure.panel",
    h("h3", name),
    h("p.value", value, h("small", unit)),
    h("p.note", notes.filter(Boolean).join(" · ")),
  );
