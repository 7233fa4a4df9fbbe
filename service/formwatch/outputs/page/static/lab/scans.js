// A batch's scans, each with its result or its fault, and the list of changes.

import { action, send } from "../js/access.js";
import { ask } from "../js/dialogs.js";
import { byId, h, show, table } from "../js/dom.js";
import { brief, fixed, moment, sentence } from "../js/format.js";
import { link } from "../js/route.js";
import { retryFile } from "./forms.js";
import { undo } from "./scan.js";
import { SLOW, isPending, state } from "./state.js";

const STATES = { waiting: "Waiting", counting: "Being measured", removed: "Removed" };

const figure = (heading, key, format = brief) => [heading, (row) => format(row[key]), "number"];
const whole = (value) => fixed(value, 0);

const FIGURES = {
  dirt: [
    figure("Sheets", "sheet_count", whole),
    figure("Found", "original_count", whole),
    figure("Counted", "count", whole),
    figure("Per m²", "count_per_m2"),
    figure("ppm", "ppm"),
  ],
  formation: [
    ["Sample", (row) => row.sample ?? row.options.sample],
    figure("Sheet", "sheet", whole),
    figure("Index", "formation_index"),
    figure("Floc size, mm", "floc_size_mm"),
    figure("Anisotropy", "anisotropy"),
  ],
};

const CHANGE_COLUMNS = [
  ["Time", (change) => moment(change.time)],
  ["Who", ({ operator, user }) => `${operator} (${user})`],
  ["Change", (change) => change.text, "text wide"],
  ["", (it) => it.can_undo && action("undo_lab_edit", "Undo", () => undo(it)), "actions"],
];

export function drawScans() {
  const { batch, page } = state;
  byId("scans").hidden = !batch?.rows.length;
  byId("changes").hidden = !batch?.changes.length;
  if (!batch) return;
  const name = (row) => (row.page ? h("a", { href: link({ scan: row.page }) }, row.name) : row.name);
  const columns = [
    ["Scan", name, "text"],
    ...FIGURES[batch.method.kind],
    figure("dpi", "dpi", whole),
    ["Gamma", (row) => row.gamma && `${row.gamma} (${row.gamma_source})`],
    ["Remark", remark, "text wide"],
    ["", actions, "actions"],
  ];
  const marked = (row) => ({
    "aria-current": String(Boolean(page) && row.page === page.id),
    class: (row.struck || row.state === "removed") && "struck",
  });
  show(byId("scans"), h("h2", "Scans"), table(columns, batch.rows, "", marked));
  const struck = ({ id, undone }) => ({ "data-key": id, class: Boolean(undone) && "struck" });
  const changes = table(CHANGE_COLUMNS, batch.changes.toReversed(), "", struck);
  show(byId("changes"), h("h2", "Changes"), changes);
}

const remark = (row) => (row.error ? sentence(row.error) : (STATES[row.state] ?? row.warning));

const actions = (row) =>
  !isPending(row) && [
    action("retry_lab_file", row.page ? "Measure again…" : "Retry…", () => retryFile(row)),
    row.state !== "removed" && action("remove_lab_file", "Remove…", () => remove(row)),
  ];

function remove(row) {
  const body = h("p", "All pages of this file leave the totals. The certificate still names it.");
  const check = () => send("DELETE", `lab/files/${row.file}`, undefined, SLOW);
  return ask(`Remove ${row.name}?`, body, { accept: "Remove", risky: true, check });
}
