// What lies behind and over a trend's lines: alarms, good stretches, reels, grades and breaks.

import { stretches } from "./series.js";
import { colour, font, rem } from "./theme.js";

export const EVENT_ROWS_REM = 2.6;
const MOST_LINES = 24;
const MOST_TICKS = 300;

/** The journal's actions that are marked, each with its labels from the longest to the shortest. */
const EVENTS = {
  "grade change": {
    row: 0,
    dash: [],
    shade: "ink",
    labels: (grade) => [`Grade ${grade}`, grade, `${grade.slice(0, 6)}…`],
  },
  "sheet break": { row: 1, dash: [], shade: "ink", labels: () => ["Break", "B"] },
  stop: { row: 1, dash: [], shade: "ink", labels: () => ["Stop", "S"] },
  "new reel": { row: 1, dash: [2, 4], shade: "quiet", labels: (reel) => [`Reel ${reel}`, reel] },
};

export function drawStretches(plot, { points, marks }, isOfFormation) {
  const { ctx, bbox } = plot;
  const edge = rem(0.25 * devicePixelRatio);
  const fill = (spans, name, top, height) => {
    ctx.fillStyle = colour(name);
    for (const span of spans) {
      const [left, right] = span.map((timeS) => plot.valToPos(timeS, "x", true));
      ctx.fillRect(left, top, Math.max(2, right - left), height);
    }
  };
  const alarms = stretches(points, (point) => point.alarm && point.t2 !== null);
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height + 1.5 * edge);
  ctx.clip();
  fill(
    stretches(points, (point) => !point.isGap),
    "raised",
    bbox.top,
    bbox.height,
  );
  if (isOfFormation) {
    fill(
      stretches(points, (point) => point.t2 === null),
      "blind",
      bbox.top,
      bbox.height,
    );
    fill(alarms, "high-wash", bbox.top, bbox.height);
    fill(alarms, "high", bbox.top, edge);
    fill(marks, "line", bbox.top + bbox.height, 1.5 * edge);
  }
  ctx.restore();
}

/**
 * Each event has a tick in its row, and a label if there is room before the next. Over a month
 * there are a thousand reels, so a kind that is crowded loses its lines, and then its ticks.
 */
export function drawEvents(plot, history, isLabelled) {
  const { ctx, bbox } = plot;
  const count = (action) => history.events.filter((event) => event.action === action).length;
  const counts = Object.fromEntries(Object.keys(EVENTS).map((action) => [action, count(action)]));
  const events = history.events
    .filter(({ action }) => counts[action] <= MOST_TICKS)
    .map((event) => ({
      ...event,
      ...EVENTS[event.action],
      x: plot.valToPos(event.timeS, "x", true),
    }));
  const rowHeight = rem((EVENT_ROWS_REM / 2) * devicePixelRatio);
  const gap = rowHeight / 5;
  const line = (x, top, bottom, name, dash) => {
    ctx.strokeStyle = colour(name);
    ctx.setLineDash(dash.map((length) => length * devicePixelRatio));
    ctx.beginPath();
    ctx.moveTo(Math.round(x) + 0.5, top);
    ctx.lineTo(Math.round(x) + 0.5, bottom);
    ctx.stroke();
  };
  ctx.save();
  Object.assign(ctx, { font: font(devicePixelRatio), textAlign: "left", textBaseline: "middle" });
  ctx.lineWidth = devicePixelRatio;
  events.forEach(({ action, detail, x, row, dash, shade, labels }, i) => {
    if (counts[action] <= MOST_LINES) line(x, bbox.top, bbox.top + bbox.height, "faint", dash);
    if (!isLabelled) return;
    line(x, row * rowHeight + gap, (row + 1) * rowHeight, shade, []);
    const nextX = events.slice(i + 1).find((next) => next.row === row)?.x ?? ctx.canvas.width;
    const text = labels(detail).find((each) => x + ctx.measureText(each).width + 1.5 * gap < nextX);
    ctx.fillStyle = colour(shade);
    ctx.fillText(text ?? "", x + gap, (row + 0.6) * rowHeight);
  });
  ctx.restore();
}
