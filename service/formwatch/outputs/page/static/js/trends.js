// The trends: choosing their period, and keeping them up to date.

import { address, request } from "./api.js";
import { Chart } from "./chart.js";
import { button, byId, choice, h, show } from "./dom.js";
import { iso, stretch, unix } from "./format.js";
import { cameraName, live, onLive } from "./live.js";
import { markGood } from "./marks.js";
import { go, route } from "./route.js";
import { TRENDS, withGaps } from "./series.js";
import { feed, waiting } from "./feed.js";

const POINTS = 400;
const SPANS_S = {
  "1 min": 60,
  "10 min": 600,
  "1 h": 3600,
  "8 h": 8 * 3600,
  Day: 86400,
  Week: 7 * 86400,
  Month: 30 * 86400,
};
const KEY = {
  limit: "limit",
  peak: "peak",
  alarm: "in alarm",
  blind: "no verdict",
  good: "marked good",
};

export function startTrends() {
  const charts = TRENDS.map((trend, i) => new Chart(byId("charts"), trend, i === 0));
  let notice = null;

  function draw(history, error) {
    notice = history ? null : waiting(error);
    for (const chart of charts) chart.draw(history);
    drawControls();
  }

  function drawControls() {
    const { spanS, endS, isPast } = period();
    const turn = (pages) => {
      const to = Math.round(endS + pages * spanS);
      go({ end_s: to < live.timeS ? to : null });
    };
    const mark = () => markGood(cameraName(), endS - spanS, Math.min(endS, live.timeS)).then(again);
    const href = address(`cameras/${cameraName()}/history`, {
      ...query(),
      points: 86400,
      format: "csv",
    });
    const spans = Object.entries(SPANS_S).map(([name, span_s]) =>
      choice(name, span_s === spanS, () => go({ span_s })),
    );
    show(
      byId("period"),
      h("div.joined", spans),
      h(
        "div.joined.wide",
        button("◂", () => turn(-0.5), { "aria-label": "Earlier" }),
        button("▸", () => turn(0.5), { "aria-label": "Later", disabled: !isPast }),
        choice("Now", !isPast, () => go({ end_s: null })),
      ),
      button("Mark good…", mark),
    );
    const past = isPast && `Past: ${stretch(endS - spanS, endS)}`;
    const warning = live.lost ? "Not updating" : (notice ?? past);
    show(
      byId("key"),
      warning ? h("b.wide", warning) : h("span.wide", "Drag to zoom"),
      Object.entries(KEY).map(([kind, name]) => h("span", h(`i.${kind}`), name)),
      h("a", { href, download: `${cameraName()}-history.csv` }, "CSV"),
    );
  }

  const pauseS = () => Math.min(30, Math.max(1, Math.floor(period().spanS / POINTS)));
  const again = feed("watch", load, draw, pauseS);
  onLive(({ detail }) => {
    if (!detail) return;
    drawControls();
    const shown = charts.filter(({ trend }) => detail.counts_dirt || !trend.isDirt);
    for (const chart of charts) chart.place(shown.includes(chart), chart === shown.at(-1));
  });
}

function period() {
  const { spanS, endS } = route();
  // The simulator has no past to show at first, and its first minute is the one that matters.
  const usualS = live.detail?.controllable ? 60 : 3600;
  return { spanS: spanS ?? usualS, endS: endS ?? live.timeS, isPast: endS !== null };
}

function query() {
  const { spanS, endS } = period();
  return { end: iso(endS), last_s: spanS };
}

async function load(camera, signal) {
  const { spanS, endS, isPast } = period();
  const { reading, model } = live.detail;
  const asked = query();
  // In turn: a browser has few connections to a host, and the live readings must find one free.
  const get = (path, query) => request(path, { query, signal });
  const points = await get(`cameras/${camera}/history`, { ...asked, points: POINTS });
  const events = await get("journal", { ...asked, camera, subject: "machine", limit: 10_000 });
  const marks = await get(`cameras/${camera}/marks`);
  return {
    startS: endS - spanS,
    endS,
    isPast,
    reading,
    model,
    points: withGaps(points, endS),
    events: events.reverse().map((event) => ({ ...event, timeS: unix(event.time) })),
    marks: marks.map(({ start, end }) => [unix(start), unix(end)]),
  };
}
