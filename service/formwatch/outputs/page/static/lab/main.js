// The lab's page.

import { startAccess } from "../js/access.js";
import { byId, show } from "../js/dom.js";
import { sentence } from "../js/format.js";
import { drawBatch, drawBatches } from "./batch.js";
import { drawModels } from "./models.js";
import { drawScan, startScan } from "./scan.js";
import { drawScans } from "./scans.js";
import { isPending, refresh, state } from "./state.js";
import { drawDrop, startUploads } from "./uploads.js";

function draw() {
  const { error, list } = state;
  show(byId("problem"), error && `${sentence(error.message)} What is shown may be out of date.`);
  byId("machine").hidden = !list?.beside_cameras;
  if (!list) return;
  for (const part of [drawBatches, drawModels, drawBatch, drawDrop, drawScans, drawScan]) part();
}

async function poll() {
  if (!document.hidden) await refresh();
  setTimeout(poll, state.batch?.rows.some(isPending) ? 500 : 2000);
}

addEventListener("redraw", draw);
addEventListener("written", refresh);
addEventListener("hashchange", refresh);
startAccess();
startUploads();
startScan();
poll();
