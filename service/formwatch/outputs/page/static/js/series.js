// The points of a trend, and its scale.

import { unix } from "./format.js";

/** The value that a trend is compared with, besides its declared limit. */
export const referenceOf = ({ id }) => (id === "formation_index" ? "reference_index" : null);

/** List the stored values that a trend draws. */
export const columnsOf = (trend) => [trend.name, trend.limit, referenceOf(trend)].filter(Boolean);

/** Return uPlot's scale and ticks for a trend. */
export function scaleOf({ requires, limit, aggregation, range, isProcess }) {
  if (requires === "verdict" && limit) {
    // T² and Q are near zero on good paper, and hundreds in alarm: linear, then logarithmic.
    return {
      scale: { distr: 4, asinh: 4, range: (_, __, high) => [-0.5, Math.max(30, 2 * high)] },
      splits: (_, __, ___, high) => [0, 10, 100, 1e3, 1e4, 1e5, 1e6].filter((at) => at <= high),
    };
  }
  const startsAtZero = aggregation === "peak" || (limit && range?.[0] === 0);
  // Never so narrow that the noise of good paper looks like an event.
  const minMargin = isProcess ? 0.002 : 0.1;
  function limits(_, low, high) {
    if (low == null) return range ?? [0, 1];
    if (startsAtZero) return [-0.05, 1.15].map((share) => share * Math.max(high, 1));
    const margin = Math.max(0.15 * (high - low), minMargin * Math.abs(high)) || 1;
    return [low - margin, high + margin];
  }
  return { scale: { range: limits } };
}

/** Add each point's start and end, and add empty points so that no line bridges an outage. */
export function withGaps(points, { startS, endS }) {
  let lastS = Infinity;
  return points.flatMap((point) => {
    const fromS = Math.max(unix(point.time), startS);
    const toS = Math.min(unix(point.time) + point.step_s, endS);
    const gap = fromS > lastS ? [{ fromS: lastS, toS: fromS, isGap: true }] : [];
    lastS = toS;
    return [...gap, { ...point, fromS, toS }];
  });
}

/** Join the neighbouring points that satisfy `test` into `[fromS, toS]`. */
export function spansWhere(points, test) {
  const found = [];
  for (const { fromS, toS } of points.filter(test)) {
    if (found.at(-1)?.[1] === fromS) found.at(-1)[1] = toS;
    else found.push([fromS, toS]);
  }
  return found;
}
