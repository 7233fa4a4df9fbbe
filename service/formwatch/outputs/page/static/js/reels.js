// Reel reports.

import { address, request } from "./api.js";
import { button, byId, h, show, table } from "./dom.js";
import { UNKNOWN, brief, duration, fixed, moment, percent, unix } from "./format.js";
import { cameraName } from "./live.js";
import { showPeriod } from "./route.js";
import { feed, waiting } from "./feed.js";
import { symbol } from "./words.js";

const MOST_SHOWN = 100;
const NONE = "No reels yet. A report begins when the DCS gives a reel number.";

const COLUMNS = [
  ["Reel", (reel) => [h("b", reel.reel), !reel.closed && h("span.quiet", " winding")], "text"],
  ["Grade", (reel) => reel.grades.join(", "), "text"],
  ["Start", (reel) => moment(unix(reel.start))],
  ["Time", (reel) => duration(reel.duration_s), "number"],
  ["Length, m", (reel) => fixed(reel.length_m, 0), "number"],
  ["Index", (reel) => h("b", fixed(reel.index_mean, 2)), "number"],
  ["2σ", (reel) => fixed(reel.index_two_sigma, 2), "number"],
  ["Min", (reel) => fixed(reel.index_min, 2), "number"],
  ["Max", (reel) => fixed(reel.index_max, 2), "number"],
  ["Floc, mm", (reel) => fixed(reel.floc_size_mm, 1), "number"],
  ["Aniso.", (reel) => fixed(reel.anisotropy, 2), "number"],
  ["Dirt, ppm", (reel) => brief(reel.dirt?.ppm), "number"],
  ["Out of limits", outOfLimits, "number"],
  ["Measured", (reel) => percent(reel.measured_share), "number"],
  ["Judged", (reel) => percent(reel.judged_share), "number"],
  ["", (reel) => button("Trend", () => showPeriod(unix(reel.start), unix(reel.end))), "actions"],
];

function outOfLimits({ out_of_limits_s: seconds, out_of_limits_m: metres }) {
  if (!seconds) return seconds === null ? UNKNOWN : "none";
  return [symbol("high"), h("b", duration(seconds), metres !== null && `, ${fixed(metres, 0)} m`)];
}

export const view = { name: "reels", label: "Reels", start };

function start(section) {
  section.classList.add("panel", "listing");
  const load = (camera, signal) =>
    request("reels", { query: { camera, limit: MOST_SHOWN }, signal });
  feed("reels", load, draw, () => 10);
}

function draw(reels, error) {
  const camera = cameraName();
  const href = address("reels", { camera, limit: 10_000, format: "csv" });
  show(
    byId("reels"),
    h(
      "div.heading",
      h("h3.wide", `Reel reports of ${camera}`),
      h("a.button", { href, download: `${camera}-reels.csv` }, "CSV"),
    ),
    table(COLUMNS, reels ?? [], reels ? NONE : waiting(error), ({ start }) => ({
      "data-key": start,
    })),
  );
}
