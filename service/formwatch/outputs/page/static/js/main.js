// The operator's page.

import { startAccess } from "./access.js";
import { showAlarms } from "./alarms.js";
import { showFigures } from "./figures.js";
import { showGlance } from "./glance.js";
import { showMachine, startViews } from "./header.js";
import { onLive, refresh, wake } from "./live.js";
import { startSimulator } from "./simulator.js";

// First, so that no link is made while the token is still in the address.
startAccess();

onLive(({ lost, detail }) => {
  document.querySelector("main").hidden = !detail;
  document.body.classList.toggle("not-live", Boolean(lost));
  document.querySelector("main").inert = Boolean(lost);
});
for (const part of [showGlance, showFigures, showMachine, showAlarms]) onLive(part);
startViews();
startSimulator();

addEventListener("hashchange", refresh);
addEventListener("written", refresh);
document.addEventListener("visibilitychange", wake);
refresh();
