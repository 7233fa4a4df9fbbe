// The period that a view shows, and the buttons that choose it.

import { button, choice, h } from "./dom.js";
import { iso } from "./format.js";
import { live } from "./live.js";
import { go, route } from "./route.js";

const SPANS_S = {
  "1 min": 60,
  "10 min": 600,
  "1 h": 3600,
  "8 h": 8 * 3600,
  Day: 86400,
  Week: 7 * 86400,
  Month: 30 * 86400,
};

/** The simulator has no past at first, so it starts with the shorter `simulatedS`. */
export function shownPeriod(simulatedS = 600) {
  const asked = route();
  const spanS = asked.spanS ?? (live.detail?.controllable ? simulatedS : 3600);
  const endS = asked.endS ?? live.timeS;
  return { startS: endS - spanS, endS, spanS, isPast: asked.endS !== null };
}

export const periodQuery = ({ startS, endS }) => ({ start: iso(startS), end: iso(endS) });

/** Return how long to pause between two requests for a period of this many points. */
export const pauseFor = ({ spanS }, points) =>
  Math.min(30, Math.max(1, Math.floor(spanS / points)));

export function periodButtons({ spanS, endS, isPast }) {
  const turn = (pages) => {
    const to = Math.round(endS + pages * spanS);
    go({ end_s: to < live.timeS ? to : null });
  };
  const span = ([name, span_s]) => choice(name, span_s === spanS, () => go({ span_s }));
  return [
    h("div.joined", Object.entries(SPANS_S).map(span)),
    h(
      "div.joined",
      button("◂", () => turn(-0.5), { "aria-label": "Earlier" }),
      button("▸", () => turn(0.5), { "aria-label": "Later", disabled: !isPast }),
      choice("Now", !isPast, () => go({ end_s: null })),
    ),
  ];
}
