// The operator's page.

import { startAccess } from "./access.js";
import { showAlarms } from "./alarms.js";
import { showBands } from "./bands.js";
import { showDirt } from "./dirt.js";
import { showFigures } from "./figures.js";
import { showGlance } from "./glance.js";
import { showMachine, showView } from "./header.js";
import { startJournal } from "./journal.js";
import { onLive, refresh, wake } from "./live.js";
import { startLookThrough } from "./look-through.js";
import { startReels } from "./reels.js";
import { startReferences } from "./references.js";
import { startSimulator } from "./simulator.js";
import { startTrends } from "./trends.js";

// First, so that no link is made while the token is still in the address.
startAccess();

onLive(({ lost }) => {
  document.body.classList.toggle("not-live", Boolean(lost));
  document.querySelector("main").inert = Boolean(lost);
});
for (const part of [showGlance, showFigures, showMachine, showAlarms, showBands, showDirt])
  onLive(part);
startLookThrough();
startTrends();
startSimulator();
startReels();
startReferences();
startJournal();

addEventListener("hashchange", () => {
  showView();
  refresh();
});
document.addEventListener("visibilitychange", wake);
showView();
refresh();
