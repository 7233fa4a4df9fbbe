// The chosen camera's large figures. The index leads, against its reference and its limit.

import { byId, h, show } from "./dom.js";
import { brief, changeFrom, fixed, signedPercent } from "./format.js";

export function showFigures({ detail }) {
  const reading = detail?.reading ?? {};
  const { anisotropy } = reading;
  const lean = anisotropy > 1.02 ? "along MD" : anisotropy < 0.98 ? "along CD" : "no direction";
  show(
    byId("figures"),
    indexFigure(reading),
    figure("Floc size", fixed(reading.floc_size_mm, 1), "mm"),
    figure("Anisotropy", fixed(anisotropy, 2), "", anisotropy != null && lean),
    detail?.counts_dirt && dirtFigure(reading),
  );
}

const figure = (name, value, unit, ...notes) =>
  h(
    "div.figure.panel",
    h("h3", name),
    h("p.value", value, h("small", unit)),
    notes.map((note) => h("p.note", note)),
  );

function dirtFigure({ dirt_ppm, dirt_ppm_limit, dirt_per_m2, dirt_per_m2_limit }) {
  const limits = [
    dirt_ppm_limit != null && `${+brief(dirt_ppm_limit)} ppm`,
    dirt_per_m2_limit != null && `${+brief(dirt_per_m2_limit)}/m²`,
  ].filter(Boolean);
  const count = dirt_per_m2 != null && `${brief(dirt_per_m2)}/m²`;
  return figure(
    "Dirt",
    brief(dirt_ppm),
    "ppm",
    count,
    limits.length > 0 && `limit ${limits.join(", ")}`,
  );
}

function indexFigure({ formation_index: index, reference_index: reference, index_limit: limit }) {
  const change = changeFrom(reference, index);
  return h(
    "div.figure.panel.leading",
    h("h3", "Formation index"),
    h(
      "p.value",
      fixed(index, 2),
      h("small", "%"),
      change !== null && h("span", signedPercent(change), h("small", "from reference")),
    ),
    gauge(index, reference, limit),
    h(
      "p.note",
      h("span", reference != null && `reference ${fixed(reference, 2)}`),
      h("span", limit != null && `limit ${fixed(limit, 2)}`),
    ),
  );
}

/** The scale depends only on the reference and the limit, so that the pointer alone moves. */
function gauge(index, reference, limit) {
  const marks = [reference, limit].filter((value) => value != null);
  const low = reference == null ? 0 : 0.75 * Math.min(...marks);
  const high = 1.5 * Math.max(...marks);
  const mark = (kind, value) => {
    const share = Math.min(1, Math.max(0, (value - low) / (high - low)));
    return value != null && h(`i.${kind}`, { style: `left: ${100 * share}%` });
  };
  const parts = [mark("reference", reference), mark("limit", limit), mark("pointer", index)];
  return h("div.gauge", { "aria-hidden": "true" }, marks.length > 0 && parts);
}
