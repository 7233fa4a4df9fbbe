// Trials: starting and stopping each setting, and the way to the report.

import { action, send, write } from "./access.js";
import { address, request } from "./api.js";
import { ask, field } from "./dialogs.js";
import { h, show, table } from "./dom.js";
import { feed, waiting } from "./feed.js";
import { duration, moment, unix } from "./format.js";
import { cameraName, live } from "./live.js";

export const view = { name: "trials", label: "Trials", start };

function start(section) {
  section.classList.add("panel", "listing");
  const load = (_, signal) => request("trials/runs", { signal });
  const draw = (runs, error) => show(section, heading(runs ?? []), body(runs, error));
  feed("trials", load, draw, () => 1);
}

function heading(runs) {
  const running = runs.find(({ end }) => !end);
  return h(
    "div.heading",
    h("h3.wide", "Trials"),
    running
      ? action("stop_run", `Stop ${running.label}`, () => write("POST", "trials/runs/stop"), {
          class: "primary",
        })
      : action("start_run", "Start a setting…", () => startRun(runs.at(-1)), { class: "primary" }),
  );
}

function body(runs, error) {
  const trials = [...new Set(runs?.map(({ trial }) => trial).reverse())];
  if (!trials.length) {
    const how = "Change the machine’s setting, start it here, and stop it before the next change.";
    return h("p.quiet", runs ? how : waiting(error));
  }
  return trials.map((trial) => {
    const href = address(`cameras/${cameraName()}/trial-report`, { trial, format: "html" });
    const own = runs.filter((run) => run.trial === trial);
    return [
      h("div.heading", h("h3.wide", trial), h("a.button", { href, target: "_blank" }, "Report")),
      table(COLUMNS, own, "", ({ id }) => ({ "data-key": id })),
    ];
  });
}

function measured({ start, end, settling_s }) {
  const seconds = (end ? unix(end) : live.timeS) - unix(start) - settling_s;
  if (end) return duration(Math.max(0, seconds));
  return seconds < 0 ? `settling, ${duration(-seconds)} left` : `${duration(seconds)}, running`;
}

const COLUMNS = [
  ["Setting", ({ label }) => label, "text"],
  ["Number", ({ value }) => String(value ?? "none"), "number"],
  ["Started", ({ start }) => moment(unix(start))],
  ["After settling", measured],
  ["Who", ({ who }) => who, "wide"],
  ["", (run) => action("delete_run", "Delete…", () => deleteRun(run)), "actions"],
];

function startRun(last) {
  const text = (name, value) => h("input", { name, value, required: true, maxlength: 80 });
  const number = (name, value, placeholder) =>
    h("input", { name, value, placeholder, type: "number", step: "any" });
  const form = [
    field("Trial", text("trial", last?.trial)),
    field("Setting", text("label")),
    field("As a number", number("value", null, "from the setting’s name")),
    field("Settling time, s", number("settling_s", last?.settling_s, "the machine’s")),
    h("p.quiet", "The settling time is left out. A few minutes of each setting are enough."),
  ];
  const optional = (typed) => (typed === "" ? null : Number(typed));
  const check = ({ value, settling_s, ...names }) =>
    send("POST", "trials/runs", {
      ...names,
      value: optional(value),
      settling_s: optional(settling_s),
    });
  return ask("Start a setting", form, { accept: "Start", check });
}

function deleteRun({ id, label }) {
  const check = () => send("DELETE", `trials/runs/${id}`);
  const text = h("p", `This run of ${label} will be left out of the report.`);
  return ask("Delete a run", text, { accept: "Delete", check, risky: true });
}
