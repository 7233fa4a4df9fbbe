// The list of reels.

import { downloads, request } from "./api.js";
import { button, h, show, table } from "./dom.js";
import { feed, waiting } from "./feed.js";
import { brief, duration, fixed, moment, percent, unix } from "./format.js";
import { cameraName } from "./live.js";
import { Pager } from "./pager.js";
import { outOfLimits, showReelReport } from "./reel-report.js";
import { showPeriod } from "./route.js";

export const view = { name: "reels", label: "Reels", start };

const NONE = "No reels yet. A report begins when the DCS gives a reel number.";

const COLUMNS = [
  ["Reel", (reel) => [h("b", reel.reel), !reel.closed && h("span.quiet", " winding")], "text"],
  ["Grade", (reel) => reel.grades.join(", "), "text"],
  ["Start", (reel) => moment(unix(reel.start))],
  ["Time", (reel) => duration(reel.duration_s), "number"],
  ["Length, m", (reel) => fixed(reel.length_m, 0), "number"],
  ["Index", (reel) => h("b", fixed(reel.index_mean, 2)), "number"],
  ["2σ", (reel) => fixed(reel.index_two_sigma, 2), "number"],
  ["Max", (reel) => fixed(reel.index_max, 2), "number"],
  ["Dirt, ppm", (reel) => brief(reel.dirt?.ppm), "number"],
  ["Defects", (reel) => fixed(reel.defects?.count, 0), "number"],
  ["Out of limits", outOfLimits, "number"],
  ["Measured", (reel) => percent(reel.measured_share), "number"],
  ["Judged", (reel) => percent(reel.judged_share), "number"],
  ["", buttons, "actions"],
];

function buttons(reel) {
  return [
    button("Report", () => showReelReport(reel)),
    button("Trend", () => showPeriod(unix(reel.start), unix(reel.end))),
  ];
}

function start(section) {
  section.classList.add("panel", "listing");
  const load = (camera, signal) => request("reels", { query: { camera, ...pager.query }, signal });
  const pager = new Pager(
    100,
    ({ end }) => end,
    feed("reels", load, draw, () => 5),
  );

  function draw(reels, error) {
    const camera = cameraName();
    show(
      section,
      h(
        "div.heading",
        h("h3.wide", `Reels as ${camera} saw them`),
        pager.buttons(reels),
        downloads("reels", { camera, limit: 10_000 }, `${camera}-reels`),
      ),
      table(COLUMNS, pager.shown(reels), reels ? NONE : waiting(error), ({ start }) => ({
        "data-key": start,
      })),
    );
  }
}
