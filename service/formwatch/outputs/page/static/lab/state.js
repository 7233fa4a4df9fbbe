// What the page shows, and keeping it up to date.

import { request } from "../js/api.js";
import { parameters } from "../js/route.js";

// The first request after a pause waits for a worker process to start.
export const SLOW = { timeoutS: 120 };
// Loading the batch now and then keeps that process running.
const RELOAD_MS = 60_000;

export const state = { search: "", list: null, models: null, batch: null, page: null, error: null };

let loadedMs = 0;
let running = null;
let isStale = false;

export const redraw = () => dispatchEvent(new Event("redraw"));

export const isPending = (row) => ["waiting", "counting"].includes(row.state);

/** Load whatever has changed. A call during a load is followed by one more load. */
export function refresh() {
  isStale = true;
  running ??= (async () => {
    while (isStale) {
      isStale = false;
      state.error = await load().then(() => null, (error) => error);
      redraw();
    }
    running = null;
  })();
  return running;
}

async function load() {
  const id = Number(parameters().get("batch"));
  if (state.batch?.id !== id) state.batch = state.page = null;
  const lists = Promise.all([
    request("lab/batches", { query: { lot: state.search } }),
    request("lab/dirt-models"),
  ]);
  [state.list, state.models] = await lists;
  if (!id) return;
  const isNew = (await request(`lab/batches/${id}/revision`)) !== state.batch?.revision;
  const isDue = isNew || Date.now() - loadedMs > RELOAD_MS;
  const batch = isDue ? await request(`lab/batches/${id}`, SLOW) : state.batch;
  if (isDue) loadedMs = Date.now();
  const pages = batch.rows.map((row) => row.page).filter(Boolean);
  const asked = [Number(parameters().get("scan")), state.page?.id, pages[0]];
  const page = asked.find((each) => pages.includes(each));
  if (isNew || page !== state.page?.id) {
    state.page = page ? await request(`lab/pages/${page}`, SLOW) : null;
  }
  state.batch = batch;
}
