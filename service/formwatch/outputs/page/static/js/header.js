// The tabs of the views, and the bar at the top: what the DCS has written, and the service's clock.

import { byId, h, show } from "./dom.js";
import { UNKNOWN, clock, duration, fixed } from "./format.js";
import { live, onLive } from "./live.js";
import { link, route } from "./route.js";
import { VIEWS } from "./views.js";

export function startViews() {
  for (const { name, start } of VIEWS) {
    const section = h("section.view", { id: name });
    document.querySelector("main").append(section);
    start(section);
  }
  addEventListener("hashchange", showView);
  onLive(showView);
  showView();
}

let offered = [];

function showView() {
  const { view } = route();
  if (!VIEWS.some(({ name }) => name === view)) return location.replace(link({ view: null }));
  if (live.detail && !live.lost)
    offered = VIEWS.filter(({ isOffered }) => isOffered?.(live) ?? true);
  const tab = ({ name, label }) =>
    h("a", { href: link({ view: name }), "aria-current": name === view && "page" }, label);
  show(
    byId("views"),
    VIEWS.filter((each) => offered.includes(each) || each.name === view).map(tab),
  );
  for (const { name } of VIEWS) byId(name).hidden = name !== view;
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
