// What lies behind and over a trend's lines: alarms, marks, reels, grades and breaks.

import { ALARM_KINDS } from "./declared.js";
import { withinAxes } from "./plotting.js";
import { spansWhere } from "./series.js";
import { colour, font, rem } from "./theme.js";

export const EVENT_ROWS_REM = 2.6;
const MAX_LINES = 24;
const MAX_TICKS = 300;
const ALARM_STATUS = 1;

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

// Rows stored in format 1 have no `out_of_limits`. A step that mixes statuses has no `status`.
const isOutOfLimits = ({ out_of_limits, status, alarm }) =>
  out_of_limits ?? (status === null ? alarm : status === ALARM_STATUS);

/** Shade where there are readings, no verdict, or paper out of limits. */
export function drawShading(plot, { points, marks }, isFirst) {
  const { top, height } = plot.bbox;
  const edge = rem(0.3 * devicePixelRatio);
  const { priority } = ALARM_KINDS.formation;
  const alarms = spansWhere(points, isOutOfLimits);
  withinAxes(plot, (context) => {
    const fill = (spans, name, from, size, globalAlpha = 1) => {
      Object.assign(context, { fillStyle: colour(name), globalAlpha });
      for (const span of spans) {
        const [left, right] = span.map((timeS) => plot.valToPos(timeS, "x", true));
        context.fillRect(left, from, Math.max(2, right - left), size);
      }
    };
    fill(
      spansWhere(points, (point) => !point.isGap),
      "raised",
      top,
      height,
    );
    fill(
      spansWhere(points, (point) => point.t2 === null),
      "blind",
      top,
      height,
    );
    fill(alarms, priority, top, height, isFirst ? 0.16 : 0.07);
    if (!isFirst) return;
    fill(alarms, priority, top, edge);
    fill(marks, "faint", top + height - edge, edge);
  });
}

/** List the period's events, beginning with the grade and the reel at its left edge. */
function eventsOf({ points: [first], events, endS }) {
  const atEdge = [
    { action: "grade change", detail: first?.grade, timeS: first?.fromS },
    { action: "new reel", detail: first?.reel, timeS: first?.fromS },
  ];
  // The change that ends a reel belongs to the next.
  const within = events.filter(({ timeS }) => timeS < endS - 0.01);
  return [...atEdge.filter(({ detail }) => detail != null), ...within].sort(
    (a, b) => a.timeS - b.timeS,
  );
}

/**
 * Each event has a tick in its row, and a label if there is room before the next. Over a month
 * there are a thousand reels, so a kind that is crowded loses its lines, and then its ticks.
 */
export function drawEvents(plot, history, isLabelled) {
  const { ctx, bbox } = plot;
  const all = eventsOf(history);
  const count = (action) => all.filter((event) => event.action === action).length;
  const counts = Object.fromEntries(Object.keys(EVENTS).map((action) => [action, count(action)]));
  const events = all
    .filter(({ action }) => counts[action] <= MAX_TICKS)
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
    if (counts[action] <= MAX_LINES) line(x, bbox.top, bbox.top + bbox.height, "faint", dash);
    if (!isLabelled) return;
    line(x, row * rowHeight + gap, (row + 1) * rowHeight, shade, []);
    const nextX = events.slice(i + 1).find((next) => next.row === row)?.x ?? ctx.canvas.width;
    const text = labels(detail).find((each) => x + ctx.measureText(each).width + 1.5 * gap < nextX);
    ctx.fillStyle = colour(shade);
    ctx.fillText(text ?? "", x + gap, (row + 0.6) * rowHeight);
  });
  ctx.restore();
}
