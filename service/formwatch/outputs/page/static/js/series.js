// What each trend plots, and on what scale.

import { brief, fixed, unix } from "./format.js";

/**
 * T² and Q are near zero on good paper and hundreds in alarm. This scale is linear near zero and
 * logarithmic above, and always has room over the limit.
 */
const statistic = (name, tag) => ({
  name,
  tag,
  format: (value) => fixed(value, value >= 100 ? 0 : 1),
  peak: `${tag}_max`,
  limit: (point) => point[`${tag}_limit`],
  scale: { distr: 4, asinh: 4, range: (_, __, most) => [-1, Math.max(150, 2 * most)] },
  splits: (_, __, ___, most) => [0, 10, 100, 1e3, 1e4, 1e5, 1e6].filter((at) => at <= most),
});

export const TRENDS = [
  statistic("T²", "t2"),
  statistic("Q", "q"),
  {
    name: "Index, %",
    tag: "formation_index",
    format: (value) => fixed(value, 2),
    peak: "formation_index_max",
    // Only the present grade's limit is known.
    limit: (point, { reading }) => (point.grade === reading.grade ? reading.index_limit : null),
    // Never so narrow that the noise of good paper looks like an event.
    scale: { range: (_, least, most) => (most ? [0.88 * least, 1.12 * most] : [0, 5]) },
  },
  {
    name: "Dirt, ppm",
    tag: "dirt_ppm",
    format: brief,
    isDirt: true,
    scale: { range: (_, __, most) => [-0.06, 1.15].map((share) => share * Math.max(10, most)) },
  },
];

/** Give each point its stretch of time, and add empty ones so that no line bridges an outage. */
export function withGaps(points, endS) {
  let lastS = Infinity;
  return points.flatMap((point) => {
    const fromS = unix(point.time);
    const toS = Math.min(fromS + point.step_s, endS);
    const gap = fromS > lastS ? [{ fromS: lastS, toS: fromS, isGap: true }] : [];
    lastS = toS;
    return [...gap, { ...point, fromS, toS }];
  });
}

/** Join the neighbouring points for which `holds` into `[fromS, toS]`. */
export function stretches(points, holds) {
  const found = [];
  for (const { fromS, toS } of points.filter(holds)) {
    if (found.at(-1)?.[1] === fromS) found.at(-1)[1] = toS;
    else found.push([fromS, toS]);
  }
  return found;
}
