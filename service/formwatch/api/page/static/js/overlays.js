// What lies behind and over a trend's lines: alarms, good stretches, reels, grades and breaks.

import { stretches } from "./series.js";
import { colour, font, rem } from "./theme.js";

export const EVENT_ROWS_REM = 2.6;
const MOST_LINES = 24;

/** Each marked action of the journal: its row above the first chart, its line's dashes, its label. */
const EVENTS = {
  "grade change": { row: 0, dash: [], label: (grade) => `Grade ${grade}` },
  "sheet break": { row: 1, dash: [], label: () => "Break" },
  stop: { row: 1, dash: [], label: () => "Stop" },
  "new reel": { row: 1, dash: [2, 4], label: (reel) => `Reel ${reel}`, isRoutine: true },
};

export function drawStretches(plot, { points, marks }) {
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
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  fill(stretches(points, (point) => point.t2 === null), "blind", bbox.top, bbox.height);
  fill(alarms, "high-wash", bbox.top, bbox.height);
  fill(alarms, "high", bbox.top, edge);
  fill(marks, "quiet", bbox.top + bbox.height - edge, edge);
  ctx.restore();
}

/** Over a month there are a thousand reels: lines give way to ticks, and labels to the rarer. */
export function drawEvents(plot, { events }, isLabelled) {
  const { ctx, bbox } = plot;
  const rowHeight = rem((EVENT_ROWS_REM / 2) * devicePixelRatio);
  const gap = rowHeight / 5;
  const taken = [[], []];
  ctx.save();
  Object.assign(ctx, { font: font(devicePixelRatio), textAlign: "left", textBaseline: "middle" });
  ctx.lineWidth = devicePixelRatio;
  for (const [action, { row, dash, label, isRoutine }] of Object.entries(EVENTS)) {
    const found = events.filter((event) => event.action === action);
    const isCrowded = found.length > MOST_LINES;
    ctx.strokeStyle = ctx.fillStyle = colour(isRoutine ? "quiet" : "ink");
    ctx.setLineDash(isCrowded ? [] : dash.map((length) => length * devicePixelRatio));
    for (const { timeS, detail } of found) {
      const x = Math.round(plot.valToPos(timeS, "x", true)) + 0.5;
      const top = isCrowded && isRoutine ? bbox.top - gap : row * rowHeight + gap;
      ctx.beginPath();
      ctx.moveTo(x, isLabelled ? top : 0);
      ctx.lineTo(x, isCrowded ? isLabelled * bbox.top : bbox.top + bbox.height);
      ctx.stroke();
      if (!isLabelled || (isCrowded && isRoutine)) continue;

      const text = shortened(label(detail));
      const width = ctx.measureText(text).width + 2 * gap;
      const left = x + width > bbox.left + bbox.width ? x - width : x;
      if (taken[row].some(([from, to]) => left < to && left + width > from)) continue;
      taken[row].push([left, left + width]);
      ctx.fillText(text, left + gap, (row + 0.5) * rowHeight);
    }
  }
  ctx.restore();
}

const shortened = (text) => (text.length > 26 ? `${text.slice(0, 25)}…` : text);
