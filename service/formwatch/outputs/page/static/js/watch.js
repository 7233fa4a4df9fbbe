// The first view: the look-through, its bands, and the trends.

import { showBands } from "./bands.js";
import { showDirt } from "./dirt.js";
import { h } from "./dom.js";
import { onLive } from "./live.js";
import { startLookThrough } from "./look-through.js";
import { startTrends } from "./trends.js";

export const view = { name: "watch", label: "Watch", start };

function start(section) {
  const [trends, pictures, bands, dirt] = ["trends", "pictures", "bands", "dirt"].map((id) =>
    h("section.panel", { id }),
  );
  section.append(trends, h("div.stack", pictures, bands, dirt));
  onLive(showBands);
  onLive(showDirt);
  startLookThrough(pictures);
  startTrends(trends);
}
