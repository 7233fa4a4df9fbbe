// Buttons that change what a simulated camera sees.

import { write } from "./access.js";
import { request } from "./api.js";
import { button, byId, choice, h, show } from "./dom.js";
import { words } from "./format.js";
import { cameraName, live, onLive } from "./live.js";
import { route } from "./route.js";
import { feed } from "./feed.js";

export const FORMATIONS = ["good", "poor", "cloudy", "bad", "better"];
export const FAULTS = [
  "none",
  "sheet_break",
  "strobe",
  "missed_strobe",
  "freeze",
  "disconnect",
  "fouling",
  "droplet",
  "window_speck",
  "defocus",
  "dim_lamp",
  "tilted_lamp",
  "saturation",
  "new_wire",
  "worn_wire",
  "seam",
];
const DIRTY_PER_M2 = 200;

export function startSimulator() {
  const panel = byId("simulator");
  let conditions = null;

  const again = feed(
    "watch",
    (camera, signal) =>
      live.detail.controllable ? request(`cameras/${camera}/simulator`, { signal }) : null,
    (heard) => {
      conditions = heard;
      draw();
    },
    () => 2,
  );

  const set = (change) => write("PUT", `cameras/${cameraName()}/simulator`, change).then(again);
  const choices = (key, values) =>
    values.map((value) =>
      choice(words(value), conditions?.[key] === value, () => set({ [key]: value })),
    );

  function draw() {
    panel.hidden = !live.detail?.controllable || route().view !== "watch";
    panel.inert = Boolean(live.lost);
    const dirty = conditions?.dirt_per_m2 > 0;
    // Never where a reel number could be a mill's own.
    const playsDcs =
      live.machine?.age_s === null && live.readings.every(({ simulated }) => simulated);
    show(
      panel,
      h("div.heading", h("h3", "Simulator"), h("span.quiet", "choose Poor to see an alarm")),
      h(
        "div.choices",
        { role: "group", "aria-label": "Paper" },
        h("span", "Paper"),
        choices("formation", FORMATIONS),
        live.detail?.counts_dirt &&
          choice("Dirty", dirty, () => set({ dirt_per_m2: dirty ? 0 : DIRTY_PER_M2 })),
        playsDcs && button("Next reel", nextReel),
      ),
      h(
        "div.choices",
        { role: "group", "aria-label": "Fault" },
        h("span", "Fault"),
        choices("fault", FAULTS),
      ),
    );
  }

  onLive(draw);
}

async function nextReel() {
  const reel = (Number.parseInt(live.machine.reel, 10) || 0) + 1;
  // Having heard from a DCS, the service would raise an alarm when it heard no more.
  if (await write("PUT", "machine", { reel })) await write("DELETE", "machine/link");
}
