// The bar at the top: the views, what the DCS has told, and the service's clock.

import { byId, h, show } from "./dom.js";
import { UNKNOWN, capital, clock, duration, fixed } from "./format.js";
import { VIEWS, link, route } from "./route.js";

export function showView() {
  const { view } = route();
  const tab = (name) =>
    h("a", { href: link({ view: name }), "aria-current": name === view && "page" }, capital(name));
  show(byId("views"), VIEWS.map(tab));
  for (const part of document.querySelectorAll("[data-view]")) {
    part.hidden = part.dataset.view !== view;
  }
}

export function showMachine({ machine, lost, timeS }) {
  const speed = machine?.speed_m_min;
  const facts = {
    Grade: machine?.grade,
    Reel: machine?.reel,
    Speed: speed == null ? null : `${fixed(speed, 0)} m/min`,
    DCS: machine && dcs(machine),
    Time: lost ? null : clock(timeS),
  };
  const fact = ([name, value]) =>
    h("div", h("dt", name), h("dd", { title: value }, value ?? UNKNOWN));
  show(byId("machine"), Object.entries(facts).map(fact));
}

function dcs({ age_s, link_lost }) {
  if (age_s === null) return "none";
  return link_lost ? `lost for ${duration(age_s)}` : `${duration(age_s)} ago`;
}
