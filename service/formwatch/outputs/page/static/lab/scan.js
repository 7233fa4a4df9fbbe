// One scan: its picture, its particles or sheets, and the corrections to them.

import { action, send, write } from "../js/access.js";
import { ask, field } from "../js/dialogs.js";
import { button, byId, choice, h, show, table } from "../js/dom.js";
import { brief, fixed, percent } from "../js/format.js";
import { go } from "../js/route.js";
import { drawOverlay, ringRadius } from "./overlay.js";
import { SLOW, state } from "./state.js";
import { Viewer } from "./viewer.js";

const MAX_LISTED = 300;
const CLOSE_UP_MM = 15;

let viewer;
let chosen = {};
let showsMarks = true;

const editsPath = () => `lab/pages/${state.page.id}/edits`;
const edit = (body) => write("POST", editsPath(), body, SLOW);

export const undo = ({ id }) => write("DELETE", `lab/edits/${id}`, undefined, SLOW);

/** Particles under the minimum area count only towards the equivalent black area. */
const particles = () =>
  (state.page.particles ?? []).filter(({ small }) => !small || state.batch.details.basis === "eba");

const chosenNumber = () => (chosen.page === state.page.id ? chosen.number : null);

export function startScan() {
  viewer = new Viewer(byId("viewer"), {
    overlay(context, zoom, region) {
      if (!state.page) return;
      const marks = { particles: showsMarks ? particles() : [], chosen: chosenNumber(), region };
      drawOverlay(context, zoom, state.page, marks);
    },
    onClick([x, y], zoom) {
      const distance = (particle) => Math.hypot(particle.x + 0.5 - x, particle.y + 0.5 - y);
      const hit = particles().filter((each) => distance(each) < ringRadius(each, zoom) + 4 / zoom);
      choose(hit.sort((a, b) => distance(a) - distance(b))[0]);
    },
    onRegion(box) {
      setMarking(false);
      edit({ action: "leave_out", box });
    },
  });
}

function choose(particle) {
  chosen = { page: state.page.id, number: particle?.number };
  drawScan();
}

function setMarking(marking) {
  viewer.marking = byId("viewer").classList.toggle("marking", marking);
  drawScan();
}

function toggleMarks() {
  showsMarks = !showsMarks;
  drawScan();
}

export function drawScan() {
  const { page, batch } = state;
  byId("scan").hidden = !page;
  if (!page) return;
  const pages = [...new Set(batch.rows.map((row) => row.page).filter(Boolean))];
  const place = pages.indexOf(page.id);
  const turn = (label, scan) => button(label, () => go({ scan }), { disabled: !scan });
  const last = batch.changes.findLast((change) => change.can_undo && change.page === page.id);
  const zoom = (sign, name, factor) =>
    button(sign, () => viewer.zoomBy(factor), { "aria-label": name });
  show(
    byId("tools"),
    h("div.joined", turn("Previous", pages[place - 1]), turn("Next", pages[place + 1])),
    h("h2.wide", page.name, h("span.quiet", ` ${place + 1} of ${pages.length}`)),
    h(
      "div.joined",
      zoom("−", "Zoom out", 0.5),
      button("Fit", () => viewer.fit()),
      zoom("+", "Zoom in", 2),
    ),
    page.particles && choice("Marks", showsMarks, toggleMarks),
    choice("Leave out a region", viewer.marking, () => setMarking(!viewer.marking)),
    action("undo_lab_edit", "Undo", () => undo(last), { disabled: !last, title: last?.text }),
  );
  show(byId("particles"), page.particles ? particleList() : sheetList());
  viewer.show(page);
}

const strike = ({ number }) =>
  action("edit_lab_page", "Strike out", () => edit({ action: "strike", numbers: [number] }));

function sheetList() {
  const columns = [
    ["Sheet", (sheet) => sheet.number],
    ["Index", (sheet) => brief(sheet.formation_index), "number"],
    ["Area, cm²", (sheet) => brief(sheet.area_mm2 / 100), "number"],
    ["", (sheet) => sheet.counted && strike(sheet), "actions"],
  ];
  return table(columns, state.page.sheets, "", ({ counted }) => ({ class: !counted && "struck" }));
}

function particleList() {
  const { holes, scanner_lines, dpi } = state.page;
  const all = particles().sort((a, b) => b.area_mm2 - a.area_mm2);
  const columns = [
    ["No.", ({ number }) => button(number)],
    ["mm²", (each) => fixed(each.area_mm2, 3), "number"],
    ["Contrast", (each) => percent(each.contrast), "number"],
    ["Type", (each) => (each.retyped ? h("b", each.type) : each.type), "wide"],
  ];
  const row = (particle) => ({
    class: !particle.counted && "struck",
    "aria-current": String(particle.number === chosenNumber()),
    onclick() {
      const side = Math.max((CLOSE_UP_MM * dpi) / 25.4, 3 * ringRadius(particle, 1));
      viewer.lookAt([particle.x, particle.y], byId("viewer").clientHeight / side);
      choose(particle);
    },
  });
  const rest = all.filter((each) => each.counted && !each.small && !each.retyped);
  return [
    chosenParticle(all.find(({ number }) => number === chosenNumber())),
    table(columns, all.slice(0, MAX_LISTED), "No particles were found.", row),
    all.length > MAX_LISTED && h("p.quiet", `The largest ${MAX_LISTED} of ${all.length}.`),
    h("p.quiet", `Not counted: ${holes.length} holes, ${scanner_lines.length} scanner lines.`),
    rest.length > 0 && action("edit_lab_page", `One type for ${rest.length}…`, () => retype(rest)),
  ];
}

function chosenParticle(particle) {
  if (!particle) return h("p.heading.quiet", "Click a particle to strike it out or retype it.");
  return h(
    "div.heading",
    h("b.wide", `No. ${particle.number} ${particle.type ?? ""}`),
    particle.counted
      ? [
          strike(particle),
          !particle.small && action("edit_lab_page", "Retype…", () => retype([particle])),
        ]
      : "Not counted; see Changes",
  );
}

function retype(selected) {
  const { examples, models } = state.models;
  const known = [...examples.map(({ type }) => type), ...models.flatMap((it) => it.summary.types)];
  const [path, numbers] = [editsPath(), selected.map(({ number }) => number)];
  const input = { name: "type", list: "types", required: true, maxlength: 80, autocomplete: "off" };
  const body = [
    field("Type", h("input", input)),
    h("datalist", { id: "types" }, [...new Set(known)].map((value) => h("option", { value }))),
    h("p.quiet", "Choose a type, or write a new one. Each particle becomes a training example."),
  ];
  const check = ({ type }) => send("POST", path, { action: "retype", numbers, type }, SLOW);
  const title = numbers[1] ? `Retype ${numbers.length} particles` : `Retype particle ${numbers[0]}`;
  return ask(title, body, { accept: "Save", check });
}
