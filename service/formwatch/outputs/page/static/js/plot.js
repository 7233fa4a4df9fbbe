// A chart that is not a trend: a profile, a spectrum or a map.

import { h, show } from "./dom.js";
import { axis, makePlot, timeTick, withinAxes } from "./plotting.js";
import { colour, font, rem } from "./theme.js";

const TIME_STEPS_S = [1, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400, 432000];

export class Plot {
  #content = null;

  /** `series` are uPlot's, one for each curve. */
  constructor({ series = [{}], isLogarithmic = false } = {}) {
    const area = h("div.plot", { role: "img" });
    this.absence = h("p.quiet");
    this.element = h("div.figure-plot", area, this.absence);
    const range = (key) => () => this.#content?.[key].range ?? [1, 10];
    const labelled = (key) => ({
      label: () => this.#content?.[key].label ?? "",
      labelSize: rem(1.3),
    });
    const decades = ({ width }, _, low, high) =>
      [0.1, 1, 10, 100, 1e3, 1e4, 1e5]
        .flatMap((at) => (width < rem(40) ? [at] : [at, 3 * at]))
        .filter((at) => at >= low && at <= high);
    const { values } = axis();
    this.plot = makePlot(area, {
      padding: [rem(0.6), rem(1), 0, 0],
      cursor: { show: false },
      scales: {
        x: { time: false, distr: isLogarithmic ? 3 : 1, range: range("x") },
        y: { range: range("y") },
      },
      axes: [
        axis({
          ...labelled("x"),
          size: rem(1.5),
          space: rem(4),
          ...(isLogarithmic && { splits: decades }),
        }),
        axis({
          ...labelled("y"),
          size: rem(4.4),
          space: rem(2),
          incrs: () => (this.#content?.y.isTime ? TIME_STEPS_S : NUMBER_STEPS),
          values: (plot, splits, _, __, step) =>
            this.#content?.y.isTime ? splits.map((at) => timeTick(at, step)) : values(plot, splits),
        }),
      ],
      series: [{}, ...series],
      hooks: { draw: [(plot) => this.#paint(plot)] },
    });
  }

  blank(why) {
    this.#content = null;
    this.element.classList.add("blank");
    show(this.absence, why);
  }

  /**
   * `x` and `y` are `{ label, range, isTime }`. `curves` has the x values, then each series' values.
   * `paint(context, toX, toY)` draws anything else, in the canvas's pixels.
   */
  draw(content) {
    this.#content = content;
    this.element.classList.remove("blank");
    this.element.firstChild.ariaLabel = `${content.y.label} against ${content.x.label}`;
    show(this.absence);
    this.plot.setData(content.curves ?? [content.x.range, content.y.range.map(() => null)]);
  }

  #paint(plot) {
    const position = (key) => (value) => plot.valToPos(value, key, true);
    withinAxes(plot, (context) => {
      context.font = font(devicePixelRatio);
      context.fillStyle = context.strokeStyle = colour("ink");
      context.lineWidth = 1.5 * devicePixelRatio;
      context.setLineDash([]);
      this.#content?.paint?.(context, position("x"), position("y"));
    });
  }
}

const NUMBER_STEPS = [0.001, 0.01, 0.1, 1, 10, 100, 1e3, 1e4, 1e5].flatMap((at) => [
  at,
  2 * at,
  5 * at,
]);

/**
 * Draw a map of CD against time. Each cell is `{ x: [from, to], y: [from, to], share }`. Its colour
 * goes from `low` at a share of 0 to `high` at 1.
 */
export function drawMap(plot, cdRange, { startS, endS }, cells, [low, high]) {
  function paint(context, toX, toY) {
    const [from, to] = [low, high].map(colour);
    for (const { x, y, share } of cells) {
      const [left, right, bottom, top] = [...x.map(toX), ...y.map(toY)].map(Math.round);
      context.fillStyle = `color-mix(in srgb, ${to} ${Math.round(100 * share)}%, ${from})`;
      context.fillRect(left, top, Math.max(1, right - left), Math.max(1, bottom - top));
    }
  }
  const y = { label: "Time", range: [startS, endS], isTime: true };
  plot.draw({ x: cdAxis(cdRange), y, paint });
}

export const cdAxis = (range) => ({ label: "CD position, mm", range });

/** Return the key to a map's shades. */
export function shadeKey(lowText, highText, [low, high]) {
  const style = `background: linear-gradient(to right, var(--${low}), var(--${high}))`;
  return h("p.shades.quiet", lowText, h("i", { style }), highText);
}

/** Return the range that cameras cover across the web, given rows of `GET /profile`. */
export function webRange(cameras) {
  const low = Math.min(...cameras.map((camera) => camera.cd_position_mm));
  const high = Math.max(
    ...cameras.map((camera) => camera.cd_position_mm + (camera.cd_width_mm ?? 0)),
  );
  return [low, Math.max(high, low + 1)];
}
