// The dialogs for a batch's details and method, and for how a file is read.

import { send } from "../js/access.js";
import { ask, field, select } from "../js/dialogs.js";
import { h } from "../js/dom.js";
import { go } from "../js/route.js";
import { SLOW, refresh, state } from "./state.js";

const TEXTS = ["lot", "operator", "note", "basis", "md_axis", "sample"];
const BASES = [
  ["classes", "Size classes"],
  ["eba", "Equivalent black area, 0.02–3.0 mm²"],
];
const AXES = [
  ["vertical", "Vertical"],
  ["horizontal", "Horizontal"],
];

const input = (label, name, values, attributes = {}) =>
  field(label, h("input", { name, value: values[name], autocomplete: "off", ...attributes }));

const number = (label, name, values, placeholder) =>
  input(label, name, values, { inputmode: "decimal", placeholder });

const readFields = (values) => [
  number("Resolution, dpi", "dpi", values, "from the file"),
  input("Gamma", "gamma", values, { placeholder: "from the file; or sRGB, 1, 2.2" }),
  number("Bit depth", "bit_depth", values, "from the file"),
];

const detailFields = (kind, values) => [
  input("Lot", "lot", values, { required: true, maxlength: 80 }),
  input("Operator", "operator", values, { required: true, maxlength: 80 }),
  input("Note", "note", values, { maxlength: 500 }),
  kind === "formation"
    ? number("Limit, formation index", "max_formation_index", values, "none")
    : [
        field("Report by", select("basis", BASES, values.basis)),
        number("Limit, particles per m²", "max_count_per_m2", values, "none"),
        number("Limit, mm²/m² (ppm)", "max_ppm", values, "none"),
      ],
];

const dirtFields = (values) => [
  number("Minimum area, mm²", "min_area_mm2", values, "0.04"),
  number("Minimum contrast", "min_contrast", values, "0.1"),
  input("Size classes from, mm²", "class_edges_mm2", values, { placeholder: "0.04 0.15 0.4 1 5" }),
  number("Grammage, g/m²", "grammage_g_m2", values, "for figures per kg"),
];

export const modelOptions = () => [
  ["", "None"],
  ...state.models.models.map(({ id, summary }) => [
    String(id),
    `${id}: ${summary.types.join(", ")} (${Math.round(summary.dpi)} dpi)`,
  ]),
];

/** Return a form's fields as JSON. A decimal comma is accepted; the service names what is wrong. */
function parsed(fields) {
  const decimal = (text) => {
    // 1,000 could be one or a thousand.
    if (/^[1-9]\d{0,2},\d{3}$/.test(text)) throw new Error(`write ${text} without a comma`);
    return text.replace(",", ".").replace(/^srgb$/i, "sRGB");
  };
  const value = (name, text) => {
    if (TEXTS.includes(name)) return text;
    if (name !== "class_edges_mm2") return decimal(text);
    const separator = text.includes(".") ? /[\s;,]+/ : /,?[\s;]+/;
    return text.split(separator).map(decimal);
  };
  const given = Object.entries(fields).filter(([, text]) => text.trim());
  return Object.fromEntries(given.map(([name, text]) => [name, value(name, text.trim())]));
}

/** Ask for a new batch, with the limits of the last of its kind. Return whether one was made. */
export async function newBatch(kind) {
  const last = state.list.batches.find((batch) => batch.method.kind === kind);
  // A resolution or gamma that was right for one batch would silently be wrong for the next.
  const method = { ...last?.method, class_edges_mm2: last?.method.class_edges_mm2.join(" ") };
  const model = String(state.models.models[0]?.id ?? "");
  const body = [
    detailFields(kind, { ...last?.details, lot: "", note: "" }),
    kind === "dirt" && field("Dirt model", select("model", modelOptions(), model)),
    h(
      "details",
      { open: Boolean(last) },
      h("summary", "Method settings"),
      kind === "dirt"
        ? dirtFields(method)
        : field("MD in the image", select("md_axis", AXES, method.md_axis)),
      readFields({}),
    ),
  ];
  const check = async (fields) => {
    const { id } = await send("POST", "lab/batches", { ...parsed(fields), kind });
    go({ batch: id, scan: null });
    await refresh();
  };
  return Boolean(await ask(`New ${kind} batch`, body, { accept: "Create", check }));
}

export function editDetails({ id, method, details }) {
  const check = (fields) => send("PUT", `lab/batches/${id}`, parsed(fields));
  return ask("Lot and limits", detailFields(method.kind, details), { accept: "Save", check });
}

export function retryFile(row) {
  const body = [
    h("p", row.name),
    readFields(row.options),
    state.batch.method.kind === "formation" && input("Sample", "sample", row.options),
    h("p.quiet", "Most scanners store gamma sRGB, and most machine cameras gamma 1."),
    h("p.quiet", "Every page of this file is measured again, and loses its corrections."),
  ];
  const check = (fields) => send("PUT", `lab/files/${row.file}`, parsed(fields), SLOW);
  return ask("Measure again", body, { accept: "Measure", check });
}
