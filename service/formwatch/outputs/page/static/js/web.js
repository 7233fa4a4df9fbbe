// All cameras as one web: a value's profile across it, now and over time.

import { downloads, request } from "./api.js";
import { ALARM_KINDS, SIGNALS, titleOf } from "./declared.js";
import { select } from "./dialogs.js";
import { h, panel, show, table } from "./dom.js";
import { feed, waiting } from "./feed.js";
import { brief, fixed, unix } from "./format.js";
import { live, onLive } from "./live.js";
import { pauseFor, periodButtons, periodQuery, shownPeriod } from "./period.js";
import { Plot, cdAxis, drawMap, shadeKey, webRange } from "./plot.js";
import { go, link, parameters } from "./route.js";
import { colour, rem } from "./theme.js";
import { isStanding, symbol } from "./words.js";

export const view = {
  name: "web",
  label: "Web",
  isOffered: ({ readings }) => readings.length > 1,
  start,
};

const ROWS = 120;
const SHADES = ["grid", "ink"];
const SAME_POSITION =
  "Some cameras have the same position, and hide each other: set cd_position_mm.";

const properties = () => Object.values(SIGNALS).filter(({ paper_property }) => paper_property);

const chosen = () =>
  properties().find(({ name }) => name === parameters().get("value")) ?? SIGNALS.formation_index;

/** Return the priority of the alarm that says that a camera's paper is out of limits, if any. */
const priorityOf = ({ camera }) =>
  live.alarms.find(
    (alarm) =>
      alarm.camera === camera && isStanding(alarm) && ALARM_KINDS[alarm.kind].out_of_limits,
  )?.priority;

const cameraCell = (row) => [
  priorityOf(row) && symbol(priorityOf(row)),
  h("a", { href: link({ camera: row.camera, view: "watch" }) }, row.camera),
];

const cdSpan = ({ cd_position_mm: left, cd_width_mm: width }) => [left, left + width];

/** A camera sees little of the web, so on the map each has a lane up to halfway to its neighbours. */
function lanes(cameras) {
  const [first, last] = webRange(cameras);
  const centres = cameras.map((row) => row.cd_position_mm + row.cd_width_mm / 2);
  const borders = [first, ...centres.slice(1).map((centre, i) => (centre + centres[i]) / 2), last];
  return Object.fromEntries(cameras.map(({ camera }, i) => [camera, borders.slice(i, i + 2)]));
}

/** Return a range for these values that is never so narrow that noise fills it. */
function rangeOf(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const margin = Math.max(0.1 * (high - low), 0.1 * Math.abs(high) - (high - low) / 2) || 1;
  return [low - margin, high + margin];
}

function start(section) {
  const [nowHeading, pastHeading, list, key] = [
    h("div.heading"),
    h("div.heading"),
    panel(),
    h("div.heading"),
  ];
  const [profile, map] = [new Plot(), new Plot()];
  section.classList.add("halves");
  section.append(
    h("div.stack", panel("", nowHeading, profile.element), list),
    panel("", pastHeading, map.element, key),
  );

  onLive(({ detail, lost }) => {
    if (lost) drawProfile(null, { message: "the page is not live" });
    if (!detail) return;
    const options = properties().map((signal) => [signal.name, titleOf(signal)]);
    show(
      nowHeading,
      h("h3", "Across the web, now"),
      h("span.quiet.wide", chosen().name === "formation_index" && "thin line: reference"),
      select("value", options, chosen().name, (value) => go({ value })),
    );
    show(pastHeading, h("h3.wide", "Over time"), periodButtons(shownPeriod()));
  });

  function drawProfile(cameras, error) {
    const isStacked =
      cameras && new Set(cameras.map((row) => row.cd_position_mm)).size < cameras.length;
    show(
      list,
      isStacked && h("p.problem", SAME_POSITION),
      table(columns(cameras), cameras ?? [], waiting(error)),
    );
    const signal = chosen();
    const known = cameras?.filter((row) => row[signal.name] !== null);
    if (!known?.length) return profile.blank("Not known.");
    const referenceOf = (row) => (signal.name === "formation_index" ? row.reference_index : null);
    const values = known.flatMap((row) => [row[signal.name], referenceOf(row) ?? []].flat());

    function paint(context, toX, toY) {
      const level = (row, value, shade, thickness) => {
        const [left, right] = cdSpan(row).map(toX);
        context.fillStyle = colour(shade);
        context.fillRect(
          left + 1,
          toY(value) - thickness / 2,
          Math.max(right - left - 2, 6),
          thickness,
        );
      };
      for (const row of known) {
        if (referenceOf(row)) level(row, referenceOf(row), "faint", 2 * devicePixelRatio);
        level(row, row[signal.name], priorityOf(row) ?? "trend", rem(0.4 * devicePixelRatio));
      }
    }
    const label = titleOf(signal);
    profile.draw({ x: cdAxis(webRange(cameras)), y: { label, range: rangeOf(values) }, paint });
  }
  feed(
    "web",
    (_, signal) => request("profile", { signal }),
    drawProfile,
    () => 1,
  );

  async function loadHistory(_, signal) {
    const period = shownPeriod();
    const query = { ...periodQuery(period), points: ROWS };
    return {
      period,
      cameras: await request("profile", { signal }),
      points: await request("profile/history", { query, signal }),
    };
  }

  function drawHistory(heard, error) {
    const { name, unit } = chosen();
    const points = heard?.points.filter((point) => point[name] !== null);
    show(key);
    if (!points?.length)
      return map.blank(heard ? "Nothing is stored for this period." : waiting(error));
    const [low, high] = rangeOf(points.map((point) => point[name]));
    const spans = lanes(heard.cameras);
    const cells = points.map((point) => ({
      x: spans[point.camera],
      y: [unix(point.time), unix(point.time) + point.step_s],
      share: (point[name] - low) / (high - low),
    }));
    drawMap(map, webRange(heard.cameras), heard.period, cells, SHADES);
    show(
      key,
      shadeKey(`${brief(low)} ${unit}`, `${brief(high)} ${unit}`, SHADES),
      downloads("profile/history", { ...periodQuery(heard.period), points: 2000 }, "web-profile"),
    );
  }
  feed("web", loadHistory, drawHistory, () => Math.max(3, pauseFor(shownPeriod(), ROWS)));
}

function columns(cameras) {
  const isResolved = ({ name }) =>
    name.startsWith("band_") && cameras?.some((row) => row[name] !== null);
  const value = (heading, name) => [heading, (row) => fixed(row[name], 2), "number"];
  return [
    ["Camera", cameraCell, "text"],
    ["CD, mm", (row) => fixed(row.cd_position_mm, 0), "number"],
    value("Index", "formation_index"),
    value("Ref.", "reference_index"),
    ...properties()
      .filter(isResolved)
      .map(({ label, name }) => value(label, name)),
  ];
}
