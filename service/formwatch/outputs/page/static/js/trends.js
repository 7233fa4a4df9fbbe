// The trends of the chosen values, on one time axis.

import { action } from "./access.js";
import { downloads, request } from "./api.js";
import { showCauses } from "./causes.js";
import { TrendChart } from "./chart.js";
import { ALARM_KINDS } from "./declared.js";
import { button, choice, h, show } from "./dom.js";
import { feed, waiting } from "./feed.js";
import { momentNear, timeSpan, unix } from "./format.js";
import { cameraName, hasProcessVariables, live, onLive } from "./live.js";
import { markGood } from "./marks.js";
import { pauseFor, periodButtons, periodQuery, shownPeriod } from "./period.js";
import { columnsOf, withGaps } from "./series.js";
import { areTrended, chooseTrends, chosenTrends, toggleTrends } from "./trend-list.js";

const POINTS = 400;
const DOWNLOADED_POINTS = 86400;
const STATISTICS = ["t2", "q"];
/** What the shading and the labels need, whichever values are trended. */
const CONTEXT = ["out_of_limits", "alarm", "status", "t2", "grade", "reel"];
const KEY = {
  reference: "reference",
  limit: "limit",
  peak: "peak",
  alarm: "out of limits",
  blind: "no verdict",
  good: "marked good",
};

const period = () => shownPeriod(60);

export function startTrends(panel) {
  const controls = h("div.heading");
  const caption = h("p", { id: "shown" });
  const stack = h("div", { id: "charts" });
  const [key, commands] = [h("div", { id: "key" }), h("div.heading")];
  panel.append(controls, caption, stack, key, commands);
  let [charts, history, notice] = [[], null, null];

  function draw(heard, error) {
    [history, notice] = [heard, heard ? null : waiting(error)];
    const trends = heard?.trends ?? chosenTrends();
    if (trends.map(({ id }) => id).join() !== charts.map(({ trend }) => trend.id).join()) {
      for (const chart of charts) chart.remove();
      charts = trends.map(
        (trend, i) => new TrendChart(stack, trend, i === 0, i === trends.length - 1, describe),
      );
    }
    for (const chart of charts) chart.draw(history);
    describe();
  }

  function describe() {
    const hoveredS = charts.find((chart) => chart.hoveredS !== null)?.hoveredS ?? null;
    for (const chart of charts) chart.showValue(hoveredS);
    show(caption, history && reelAndGrade(history.points, hoveredS));
  }

  feed("watch", load, draw, () => pauseFor(period(), POINTS));
  onLive(({ detail }) => {
    if (!detail) return;
    show(controls, periodButtons(period()), h("span.wide"), valueButtons());
    show(commands, commandButtons());
    show(key, legend(notice));
    describe();
  });
}

const valueButtons = () =>
  h(
    "div.joined",
    button("Values…", chooseTrends),
    choice("T², Q", areTrended(STATISTICS), () => toggleTrends(STATISTICS)),
  );

function commandButtons() {
  const [camera, shown] = [cameraName(), period()];
  const mark = () => markGood(camera, shown.startS, Math.min(shown.endS, live.timeS));
  const query = { ...periodQuery(shown), points: DOWNLOADED_POINTS, exact: true };
  return [
    hasProcessVariables() && button("What moved with it?", () => showCauses(camera, shown)),
    action("mark_good", "Mark good…", mark),
    h("span.wide"),
    downloads(`cameras/${camera}/history`, query, `${camera}-history`),
  ];
}

function legend(notice) {
  const { isPast, startS, endS } = period();
  const warning = live.lost
    ? "Not updating"
    : (notice ?? (isPast && `Past: ${timeSpan(startS, endS)}`));
  const sample = ([kind, name]) =>
    h(`span.${ALARM_KINDS.formation.priority}`, h(`i.${kind}`), name);
  return [Object.entries(KEY).map(sample), warning && h("b", warning)];
}

/** Name what is under the pointer, or else what is at the left edge. */
function reelAndGrade(points, hoveredS) {
  const point = points.find(({ toS }) => toS > (hoveredS ?? 0));
  if (!point || point.isGap || point.fromS > (hoveredS ?? Infinity))
    return "Nothing is stored here.";
  return [
    `${hoveredS === null ? "From" : "At"} ${momentNear(point.fromS, live.timeS)}: `,
    h("b", point.reel == null ? "no single reel" : `reel ${point.reel}`),
    ", ",
    h("b", point.grade == null ? "several grades" : `grade ${point.grade}`),
  ];
}

async function load(camera, signal) {
  const [shown, trends] = [period(), chosenTrends()];
  const asked = { ...periodQuery(shown), points: POINTS };
  const variables = trends.filter(({ isProcess }) => isProcess).map(({ name }) => name);
  const stored = trends.filter(({ isProcess }) => !isProcess).flatMap(columnsOf);
  const value = [...new Set([...CONTEXT, ...stored])];
  // In turn: a browser has few connections to a host, and the live readings must find one free.
  const get = (path, query) => request(path, { query, signal });
  const points = await get(`cameras/${camera}/history`, { ...asked, value, exact: shown.isPast });
  const process = variables.length
    ? await get("process/history", { ...asked, value: variables })
    : [];
  const events = await get("journal", {
    ...periodQuery(shown),
    camera,
    subject: "machine",
    limit: 10_000,
  });
  const marks = await get(`cameras/${camera}/marks`);
  return {
    ...shown,
    trends,
    points: withGaps(points, shown),
    process: withGaps(process, shown),
    events: events.reverse().map((event) => ({ ...event, timeS: unix(event.time) })),
    marks: marks.map(({ start, end }) => [unix(start), unix(end)]),
  };
}
