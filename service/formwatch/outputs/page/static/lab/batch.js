// The list of batches, and the totals and verdict of the one that is open.

import { action, send } from "../js/access.js";
import { address } from "../js/api.js";
import { ask } from "../js/dialogs.js";
import { byId, h, show, table } from "../js/dom.js";
import { UNKNOWN, brief, capital, fixed, moment } from "../js/format.js";
import { go } from "../js/route.js";
import { editDetails, newBatch } from "./forms.js";
import { refresh, state } from "./state.js";

export const newBatchButtons = () =>
  ["dirt", "formation"].map((kind) =>
    action("create_lab_batch", `New ${kind} batch`, () => newBatch(kind)),
  );

export function drawBatches() {
  const { batches, used_gb, quota_gb } = state.list;
  const search = ({ target }) => {
    state.search = target.value;
    refresh();
  };
  const columns = [
    ["Lot", ({ id, details }) => h("a", { href: `#batch=${id}` }, details.lot), "wide"],
    ["Test", ({ method }) => method.kind],
    ["Date", ({ time }) => moment(time).slice(0, 10)],
  ];
  const marked = ({ id }) => ({ "aria-current": String(id === state.batch?.id) });
  const finder = { type: "search", maxlength: 80, placeholder: "Find a lot", oninput: search };
  show(
    byId("batches"),
    h("div.heading", h("h2", "Batches")),
    newBatchButtons(),
    h("input", { ...finder, "aria-label": finder.placeholder }),
    table(columns, batches, "No batches.", marked),
    h("p.quiet", `${fixed(used_gb, 1)} of ${quota_gb} GB used`),
  );
}

const CHECK_COLUMNS = [
  ["Result", (check) => check.name, "text"],
  ["Value", (check) => h("b", brief(check.value)), "number"],
  ["", (check) => check.unit],
  ["95% interval", ({ low, high }) => (high == null ? UNKNOWN : `${brief(low)}–${brief(high)}`)],
  ["Before corrections", (check) => brief(check.original), "number"],
  ["Limit", (check) => check.limit ?? UNKNOWN, "number"],
  [
    "Verdict",
    (check) => [check.result, check.limit_in_interval && " (the limit is within the interval)"],
    "text",
  ],
];

export function drawBatch() {
  const { batch } = state;
  byId("summary").hidden = !batch;
  if (!batch) return;
  const { id, details, verdict } = batch;
  const output = (label, file, attributes) =>
    h("a.button", { href: address(`lab/batches/${id}/${file}`), ...attributes }, label);
  show(
    byId("summary"),
    h(
      "div.heading",
      h("span", { id: "verdict", "data-verdict": verdict }, capital(verdict)),
      h("h2", details.lot),
      h("span.quiet.wide", `${moment(batch.time).slice(0, 16)} · ${details.operator}`),
      action("change_lab_batch", "Lot and limits…", () => editDetails(batch)),
      batch.samples && output("Ranking report", "report.html", { target: "_blank" }),
      h(
        "div.joined",
        output("Certificate", "certificate.html", { target: "_blank" }),
        output("Excel", "certificate.xlsx", { download: true }),
      ),
      action("delete_lab_batch", "Delete…", () => deleteBatch(batch)),
    ),
    batch.warnings.map((warning) => h("p.problem", warning)),
    table(CHECK_COLUMNS, batch.checks, "No sheet has been measured."),
    batch.total?.scans > 0 && breakdown(batch),
  );
}

function breakdown({ total, details }) {
  const item = (name, count) => h("span", h("span.quiet", `${name}: `), count ?? "not resolved");
  const bounds = ({ from_mm2, to_mm2 }) => (to_mm2 ? `${from_mm2}–${to_mm2}` : `from ${from_mm2}`);
  return h(
    "p.breakdown",
    h("b", { id: "count" }, `${total.count} particles (${total.original_count} found)`),
    item("Inspected", `${fixed(total.inspected_m2, 4)} m²`),
    total.count_per_kg != null && item("Per kg", brief(total.count_per_kg)),
    details.basis === "eba"
      ? item("0.02–3.0 mm²", total.eba_count)
      : total.classes.map((each) => item(`${bounds(each)} mm²`, each.count)),
    total.types.map((each) => item(each.type, each.count)),
  );
}

function deleteBatch({ id, details }) {
  const body = h("p", "Its scans, results and changes are lost. Its training examples are kept.");
  const check = async () => {
    await send("DELETE", `lab/batches/${id}`);
    go({ batch: null, scan: null });
  };
  return ask(`Delete lot ${details.lot}?`, body, { accept: "Delete", risky: true, check });
}
