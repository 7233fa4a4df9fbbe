// One trend, drawn by uPlot, with its name and value beside it.

import { h, show } from "./dom.js";
import { local, momentNear } from "./format.js";
import { live, onLive } from "./live.js";
import { EVENT_ROWS_REM, drawEvents, drawStretches } from "./overlays.js";
import { showPeriod } from "./route.js";
import { colour, font, rem } from "./theme.js";

export class Chart {
  #history = null;
  #hasTimeAxis = false;

  /** The first chart names the events above it. */
  constructor(parent, trend, isFirst) {
    this.trend = trend;
    this.readout = h("div.readout");
    const area = h("div.plot", { role: "img", "aria-label": `Trend of ${trend.name}` });
    this.element = h("div.chart", { "data-trend": trend.tag }, this.readout, area);
    parent.append(this.element);
    this.plot = new uPlot(this.#options(isFirst), [[], [], [], []], area);
    new ResizeObserver(([{ contentRect }]) => {
      if (contentRect.width)
        this.plot.setSize({ width: contentRect.width, height: contentRect.height });
    }).observe(area);
    onLive(() => this.#showValue());
  }

  /** The last chart shown carries the time axis for all. */
  place(isShown, isLast) {
    this.element.hidden = !isShown;
    this.element.classList.toggle("last", isLast);
    this.#hasTimeAxis = isLast;
  }

  draw(history) {
    this.#history = history;
    const { tag, peak, limit } = this.trend;
    const column = (read) => (history?.points ?? []).map((point) => read(point) ?? null);
    this.plot.setData([
      column(({ fromS, toS }) => (fromS + toS) / 2),
      column((point) => point[peak]),
      column((point) => limit?.(point, history)),
      column((point) => point[tag]),
    ]);
  }

  /** Show the value under the pointer, or else the live one. */
  #showValue() {
    const { name, tag, format } = this.trend;
    const point = this.#history?.points[this.plot?.cursor.idx];
    const source = point ?? (this.#history?.isPast ? null : live.detail?.reading);
    const limit = source?.[`${tag}_limit`];
    show(
      this.readout,
      h("h3", name),
      source && h("p.value", format(source[tag])),
      h(
        "p.quiet",
        point ? momentNear(point.fromS, live.timeS) : limit != null && `limit ${format(limit)}`,
      ),
    );
  }

  #options(isFirst) {
    const axis = { font: font(), stroke: colour("quiet"), ticks: { show: false }, gap: 4 };
    const grid = { stroke: colour("grid"), width: 1 };
    const line = (stroke, width) => ({ stroke: colour(stroke), width, points: { show: false } });
    const overlay = (draw, option) => [
      (plot) => this.#history && draw(plot, this.#history, option),
    ];
    const range = () => (this.#history ? [this.#history.startS, this.#history.endS] : [null, null]);
    return {
      width: 600,
      height: 100,
      legend: { show: false },
      padding: [
        () => rem(isFirst ? EVENT_ROWS_REM : 0.5),
        4,
        () => (this.#hasTimeAxis ? 0 : rem(0.5)),
        0,
      ],
      cursor: {
        y: false,
        sync: { key: "trends" },
        points: { show: false },
        drag: { setScale: false, dist: 8 },
      },
      scales: { x: { range }, y: this.trend.scale },
      axes: [
        {
          ...axis,
          grid: { show: false },
          space: rem(5),
          size: () => (this.#hasTimeAxis ? rem(1.4) : 0),
          values: (plot, times, _, __, stepS) =>
            times.map((at) => (this.#hasTimeAxis && fits(plot, at) ? tick(at, stepS) : "")),
        },
        {
          ...axis,
          grid,
          space: rem(1.1),
          size: () => rem(3),
          splits: this.trend.splits,
          filter: (_, splits) => splits,
          values: (_, splits) =>
            splits.map((at) => (at >= 1e4 ? `${at / 1e3}k` : `${+at.toFixed(2)}`)),
        },
      ],
      series: [
        {},
        line("faint", 1.5),
        { ...line("ink", 1.5), dash: [7, 5], paths: uPlot.paths.stepped({ align: 1 }) },
        {
          ...line("trend", 2.5),
          points: { show: false, filter: alone, size: 5, fill: colour("trend") },
        },
      ],
      hooks: {
        drawClear: overlay(drawStretches, !this.trend.isDirt),
        draw: overlay(drawEvents, isFirst),
        setCursor: [() => this.#showValue()],
        setSelect: [zoom],
      },
    };
  }
}

const fits = (plot, timeS) =>
  plot.valToPos(timeS, "x") < plot.bbox.width / devicePixelRatio - rem(2);

function tick(timeS, stepS) {
  const text = local(timeS);
  if (stepS < 60) return text.slice(11);
  if (stepS < 86400 && !text.endsWith("00:00:00")) return text.slice(11, 16);
  return new Date(1000 * timeS).toLocaleDateString("en-GB", { day: "numeric", month: "short" });
}

/** Find the points with no neighbour, which a line would not show. */
function alone(plot, series) {
  const values = plot.data[series];
  return [...values.keys()].filter(
    (i) => values[i] !== null && values[i - 1] == null && values[i + 1] == null,
  );
}

function zoom(plot) {
  const { left, width } = plot.select;
  // The other charts follow the drag too, but have no event of their own.
  if (width > 0 && plot.cursor.event)
    showPeriod(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
  plot.setSelect({ width: 0, height: 0 }, false);
}
