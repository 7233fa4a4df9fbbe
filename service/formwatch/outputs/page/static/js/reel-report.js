// One reel's report, over all cameras.

import { request } from "./api.js";
import { ALARM_KINDS, facts } from "./declared.js";
import { defectKey, MAX_MAPPED, drawDefectMap } from "./defect-map.js";
import { ask } from "./dialogs.js";
import { h, show, table } from "./dom.js";
import {
  UNKNOWN,
  brief,
  duration,
  fixed,
  iso,
  percent,
  sentence,
  timeSpan,
  unix,
} from "./format.js";
import { Plot } from "./plot.js";
import { symbol } from "./words.js";

const number = (heading, read, digits) => [
  heading,
  (report) => fixed(read(report), digits),
  "number",
];

const FORMATION = [
  [
    "Camera",
    (report) => [report.camera, report.simulated && h("span.quiet", " simulated")],
    "text",
  ],
  number("Index, %", (report) => report.index_mean, 2),
  number("2σ", (report) => report.index_two_sigma, 2),
  number("Min", (report) => report.index_min, 2),
  number("Max", (report) => report.index_max, 2),
  number("Floc size, mm", (report) => report.floc_size_mm, 1),
  number("Anisotropy", (report) => report.anisotropy, 2),
  ["Dirt, ppm", (report) => brief(report.dirt?.ppm), "number"],
  ["Out of limits", outOfLimits, "number"],
  ["Measured", (report) => percent(report.measured_share), "number"],
  ["Judged", (report) => percent(report.judged_share), "number"],
];

const DEFECTS = [
  FORMATION[0],
  number("Holes", ({ defects }) => defects?.holes, 0),
  number("Light spots", ({ defects }) => defects?.light_spots, 0),
  number("Dark spots", ({ defects }) => defects?.dark_spots, 0),
  number("Largest hole, mm²", ({ defects }) => defects?.largest_hole_mm2, 1),
  number("Counted, but not on the map", ({ defects }) => defects?.unlisted, 0),
  number("Inspected, m²", ({ defects }) => defects?.inspected_m2, 1),
  number("Length in view, %", ({ defects }) => defects?.in_view_percent, 1),
];

export function outOfLimits({ out_of_limits_s: seconds, out_of_limits_m: metres }) {
  if (!seconds) return seconds === null ? UNKNOWN : "none";
  const length = metres !== null && `, ${fixed(metres, 0)} m`;
  return [symbol(ALARM_KINDS.formation.priority), h("b", duration(seconds), length)];
}

export async function showReelReport(reel) {
  const [tables, map] = [h("div.listing.report", h("p.quiet", "Loading…")), new Plot()];
  map.blank("");
  const period = { startS: unix(reel.start), endS: unix(reel.end) };
  const closed = ask(`Reel ${reel.reel}${reel.closed ? "" : ", still winding"}`, [
    h("p", `Grade ${reel.grades.join(", ")}. ${timeSpan(period.startS, period.endS)}.`),
    tables,
    map.element,
    defectKey(),
  ]);
  // Reel numbers come round again, so the period is asked for too.
  const query = {
    reel: reel.reel,
    start: reel.start,
    end: reel.closed ? iso(period.endS + 0.002) : null,
  };
  try {
    const reports = await request("reels", { query });
    show(
      tables,
      variation(reel),
      h("h3", "Formation"),
      table(FORMATION, reports),
      h("h3", "Defects"),
      table(DEFECTS, reports),
    );
    const defects = await request("defects", { query: { ...query, limit: MAX_MAPPED } });
    drawDefectMap(map, defects, await request("profile"), { ...period, lengthM: reel.length_m });
  } catch (error) {
    map.blank(sentence(error.message));
  }
  await closed;
  map.plot.destroy();
}

function variation(reel) {
  const part = (name, value) => [`${name} variation, 2σ`, fixed(value, 2)];
  const split = [
    part("MD", reel.index_md_two_sigma),
    part("CD", reel.index_cd_two_sigma),
    part("Residual", reel.index_residual_two_sigma),
    ["Split over", `${reel.web_cameras?.length} cameras, ${duration(reel.web_seconds)}`],
  ];
  return facts([["Length, m", fixed(reel.length_m, 0)], ...(reel.web_cameras ? split : [])]);
}
