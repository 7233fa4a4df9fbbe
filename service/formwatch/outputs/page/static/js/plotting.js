// What all charts share: uPlot's axes and lines in the theme's colours, and their size.

import { local } from "./format.js";
import { colour, font } from "./theme.js";

const DARK_THEME = matchMedia("(prefers-color-scheme: dark)");

export const axis = (options) => ({
  font: font(),
  labelFont: font(),
  stroke: () => colour("quiet"),
  grid: { stroke: () => colour("grid"), width: 1 },
  ticks: { show: false },
  gap: 4,
  filter: (_, splits) => splits,
  values: (_, splits) => splits.map(numberTick),
  ...options,
});

export const line = (name, width, options) => ({
  stroke: () => colour(name),
  width,
  points: { show: false },
  ...options,
});

const numberTick = (at) => (Math.abs(at) >= 1e4 ? `${at / 1e3}k` : `${+at.toPrecision(5)}`);

export function timeTick(timeS, stepS) {
  const text = local(timeS);
  if (stepS < 60) return text.slice(11);
  if (stepS < 86400 && !text.endsWith("00:00:00")) return text.slice(11, 16);
  return new Date(1000 * timeS).toLocaleDateString("en-GB", { day: "numeric", month: "short" });
}

/** Return a uPlot that fills `area` and follows the theme, until it is destroyed. */
export function makePlot(area, options) {
  const data = options.series.map(() => []);
  const plot = new uPlot(
    { width: 600, height: 100, legend: { show: false }, ...options },
    data,
    area,
  );
  const redraw = () => plot.redraw(false, true);
  const sizes = new ResizeObserver(([{ contentRect }]) => {
    if (contentRect.width) plot.setSize({ width: contentRect.width, height: contentRect.height });
  });
  sizes.observe(area);
  DARK_THEME.addEventListener("change", redraw);
  plot.hooks.destroy = [
    () => sizes.disconnect(),
    () => DARK_THEME.removeEventListener("change", redraw),
  ];
  return plot;
}

/** Call `paint(context)`, which can then draw only inside the axes. */
export function withinAxes({ ctx, bbox }, paint) {
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  paint(ctx);
  ctx.restore();
}
