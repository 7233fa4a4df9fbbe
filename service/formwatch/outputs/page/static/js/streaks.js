// Streaks and the web's edge, with the look-through's CD profile now and over time.

import { request } from "./api.js";
import { readouts } from "./declared.js";
import { h, panel, show, table } from "./dom.js";
import { feed, waiting } from "./feed.js";
import { fixed, momentNear, unix } from "./format.js";
import { onLive, runs } from "./live.js";
import { pauseFor, periodButtons, periodQuery, shownPeriod } from "./period.js";
import { Plot, cdAxis, drawMap, shadeKey } from "./plot.js";
import { line } from "./plotting.js";

export const view = { name: "streaks", label: "Streaks", isOffered: runs("streaks"), start };

const VALUES = [
  "streak_count",
  "streak_limit_percent",
  "edge_cd_mm",
  "web_width_mm",
  "left_out_percent",
];
const ROWS = 120;
const SHADES = ["opaque", "clear"];
const MIN_SCALE_PERCENT = 5;

const columns = (timeS) => [
  ["CD, mm", ({ cd_mm }) => fixed(cd_mm, 0), "number"],
  ["Width, mm", ({ width_mm }) => fixed(width_mm, 0), "number"],
  ["Contrast, %", ({ contrast_percent }) => h("b", fixed(Math.abs(contrast_percent), 1)), "number"],
  ["Since", ({ since }) => momentNear(unix(since), timeS)],
  ["Kind", kind, "wide"],
];

function kind({ contrast_percent, wandering, may_be_fouling }) {
  const shade = contrast_percent < 0 ? "Dark" : "Light";
  return `${shade}, ${wandering ? "wandering" : "steady"}${may_be_fouling ? ", or a smudge on the window" : ""}`;
}

const positions = ({ first_cd_mm, step_mm, look_through_percent }) =>
  look_through_percent.map((_, i) => first_cd_mm + i * step_mm);

/** Return the CD range that these profiles cover, and the contrast that fills the scale. */
function extent(profiles) {
  const ends = profiles.flatMap((profile) => [profile.first_cd_mm, positions(profile).at(-1)]);
  const peaks = profiles.map((profile) => Math.max(...profile.look_through_percent.map(Math.abs)));
  return [[Math.min(...ends), Math.max(...ends)], Math.ceil(Math.max(MIN_SCALE_PERCENT, ...peaks))];
}

function start(section) {
  const [values, list, heading, key] = [panel("whole"), panel(), h("div.heading"), h("div")];
  const [profile, map] = [new Plot({ series: [line("trend", 2)] }), new Plot()];
  section.classList.add("halves");
  section.append(
    values,
    h(
      "div.stack",
      list,
      panel("", h("h3", "CD profile of the look-through, now"), profile.element),
    ),
    panel("", heading, map.element, key),
  );

  onLive(({ detail, timeS }) => {
    if (!detail) return;
    const isKnown = detail.reading.streak_count != null;
    show(values, readouts(detail.reading, VALUES));
    show(
      list,
      h("h3", "Streaks in view"),
      table(columns(timeS), isKnown ? detail.streaks : [], isKnown ? "None." : "Not known."),
    );
    show(heading, h("h3.wide", "Over time"), periodButtons(shownPeriod()));
    if (!isKnown) profile.blank("Not known.");
  });

  function drawProfile(heard, error) {
    if (!heard) return profile.blank(waiting(error));
    const [range, scale] = extent([heard]);
    const y = { label: "From the mean, %", range: [-1.1 * scale, 1.1 * scale] };
    profile.draw({ x: cdAxis(range), y, curves: [positions(heard), heard.look_through_percent] });
  }
  feed(
    "streaks",
    (camera, signal) => request(`cameras/${camera}/cd_profile`, { signal }),
    drawProfile,
    () => 1,
  );

  async function loadHistory(camera, signal) {
    const period = shownPeriod();
    const query = { ...periodQuery(period), points: ROWS };
    return {
      period,
      rows: await request(`cameras/${camera}/cd_profile/history`, { query, signal }),
    };
  }

  function drawHistory(heard, error) {
    show(key);
    if (!heard?.rows.length)
      return map.blank(heard ? "Nothing is stored for this period." : waiting(error));
    const [range, scale] = extent(heard.rows.map(({ value }) => value));
    drawMap(map, range, heard.period, cells(heard, scale), SHADES);
    show(key, shadeKey(`${scale}% darker`, `${scale}% lighter`, SHADES));
  }
  feed("streaks", loadHistory, drawHistory, () => pauseFor(shownPeriod(), ROWS));
}

/** Each profile reaches to the next, unless that comes so late that there is a gap between them. */
function cells({ period, rows }, scale) {
  const times = rows.map(({ time }) => unix(time));
  const steps = times.slice(1).map((timeS, i) => timeS - times[i]);
  const usualS = Math.max(period.spanS / ROWS, steps.length ? Math.min(...steps) : 0);
  return rows.flatMap(({ value }, i) => {
    const y = [times[i], times[i] + (steps[i] <= 2.1 * usualS ? steps[i] : usualS)];
    return positions(value).map((cd, j) => ({
      x: [cd - value.step_mm / 2, cd + value.step_mm / 2],
      y,
      share: 0.5 + value.look_through_percent[j] / (2 * scale),
    }));
  });
}
