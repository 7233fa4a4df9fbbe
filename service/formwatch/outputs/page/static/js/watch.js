// The first view: the look-through, its bands, and the trends.

import { showBands } from "./bands.js";
import { showDirt } from "./dirt.js";
import { h } from "./dom.js";
import { onLive } from "./live.js";
import { startLookThrough } from "./look-through.js";
import { startTrends } from "./trends.js";

export const view = { name: "watch", label: "Watch", start };

function start(section) {
  section.append(
    h("section.panel", { id: "pictures" }, h("figure", { id: "live" }), h("figure", { id: "reference" })),
    h("div", { id: "details" }, h("section.panel", { id: "bands" }), h("section.panel", { id: "dirt" })),
    h("section.panel", { id: "trends" }, h("div.heading", { id: "period" }), h("div", { id: "charts" }), h("div", { id: "key" })),
  );
  onLive(showBands);
  onLive(showDirt);
  startLookThrough();
  startTrends();
}
