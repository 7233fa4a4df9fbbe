// One trend, with its name and value beside it.

import { valueText } from "./declared.js";
import { h, show } from "./dom.js";
import { precise } from "./format.js";
import { live } from "./live.js";
import { EVENT_ROWS_REM, drawEvents, drawShading } from "./overlays.js";
import { axis, line, makePlot, timeTick } from "./plotting.js";
import { showPeriod } from "./route.js";
import { referenceOf, scaleOf } from "./series.js";
import { colour, rem } from "./theme.js";

export class TrendChart {
  #history = null;
  #points = [];

  /** The first chart names the events above it, and the last has the time axis for all. */
  constructor(parent, trend, isFirst, isLast, onHover) {
    this.trend = trend;
    this.readout = h("div.readout", { title: trend.description });
    const area = h("div.plot", { role: "img", "aria-label": `Trend of ${trend.label}` });
    this.element = h("div.chart", { "data-trend": trend.id }, this.readout, area);
    parent.append(this.element);
    this.plot = makePlot(area, this.#options(isFirst, isLast, onHover));
  }

  /** The time under the pointer, or null. */
  get hoveredS() {
    const { left } = this.plot.cursor;
    return left >= 0 && this.#history ? this.plot.posToVal(left, "x") : null;
  }

  remove() {
    this.plot.destroy();
    this.element.remove();
  }

  draw(history) {
    const { name, limit, isProcess } = this.trend;
    this.#history = history;
    this.#points = history?.[isProcess ? "process" : "points"] ?? [];
    const column = (key) => this.#points.map((point) => point[key] ?? null);
    const times = this.#points.map(({ fromS, toS }) => (fromS + toS) / 2);
    const keys = [`${name}_max`, referenceOf(this.trend), limit, name];
    this.plot.setData([times, ...keys.map(column)]);
  }

  /** Show the value at this time, or with null the live one. */
  showValue(timeS) {
    const { name, label, unit, limit, isProcess } = this.trend;
    const present = isProcess
      ? { [name]: live.machine?.process[name]?.value }
      : live.detail?.reading;
    const pointed = this.#points.find(({ fromS, toS }) => fromS <= timeS && timeS < toS) ?? {};
    const source = timeS !== null ? pointed : !this.#history?.isPast && present;
    const text = (value) => (isProcess ? precise(value) : valueText(this.trend, value));
    show(
      this.readout,
      h("h3", label.replaceAll("_", " ")),
      h("p", source && h("span.value", text(source[name])), h("span.quiet", ` ${unit}`)),
      source?.[limit] != null && h("p.quiet", `limit ${text(source[limit])}`),
    );
  }

  #options(isFirst, isLast, onHover) {
    const overlay = (draw) => [(plot) => this.#history && draw(plot, this.#history, isFirst)];
    const range = () => (this.#history ? [this.#history.startS, this.#history.endS] : [null, null]);
    const { scale, splits } = scaleOf(this.trend);
    const paths = uPlot.paths.stepped({ align: 1 });
    const points = { show: false, filter: isolatedPoints, size: 5, fill: () => colour("trend") };
    return {
      padding: [() => rem(isFirst ? EVENT_ROWS_REM : 0.4), 4, () => (isLast ? 0 : rem(0.4)), 0],
      cursor: {
        y: false,
        sync: { key: "trends" },
        points: { show: false },
        drag: { setScale: false, dist: 8 },
      },
      scales: { x: { range }, y: scale },
      axes: [
        axis({
          grid: { show: false },
          space: rem(5),
          size: () => (isLast ? rem(1.4) : 0),
          values: (plot, times, _, __, stepS) =>
            times.map((at) => (isLast && hasRoom(plot, at) ? timeTick(at, stepS) : "")),
        }),
        axis({ space: rem(1.8), size: () => rem(3.2), splits }),
      ],
      series: [
        {},
        line("faint", 1.5),
        line("quiet", 1.5, { dash: [2, 3], paths }),
        line("ink", 1.5, { dash: [7, 5], paths }),
        line("trend", 2.5, { points }),
      ],
      hooks: {
        drawClear: overlay(drawShading),
        draw: overlay(drawEvents),
        setCursor: [() => queueMicrotask(onHover)],
        setSelect: [zoom],
      },
    };
  }
}

const hasRoom = (plot, timeS) =>
  plot.valToPos(timeS, "x") < plot.bbox.width / devicePixelRatio - rem(2);

/** Find the points with no neighbour, which a line would not show. */
function isolatedPoints(plot, series) {
  const values = plot.data[series];
  return [...values.keys()].filter(
    (i) => values[i] !== null && values[i - 1] == null && values[i + 1] == null,
  );
}

function zoom(plot) {
  const { left, width } = plot.select;
  // The other charts follow the drag too, but have no event of their own.
  if (width > 0 && plot.cursor.event) {
    showPeriod(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
  }
  plot.setSelect({ width: 0, height: 0 }, false);
}
