// The formation chart's limits: now, their changes, and a backtest of other settings.

import { request } from "./api.js";
import { readouts } from "./declared.js";
import { field, select } from "./dialogs.js";
import { button, h, panel, show, table } from "./dom.js";
import { feed, waiting } from "./feed.js";
import { duration, moment, sentence, unix } from "./format.js";
import { cameraName, live, onLive } from "./live.js";
import { Pager } from "./pager.js";
import { showPeriod } from "./route.js";
import { showTrends } from "./trend-list.js";

export const view = { name: "limits", label: "Limits", start };

const LIMITS = ["level_limit_percent", "step_limit_percent"];
const VALUES = [...LIMITS, "poor_share_percent", "t2", "t2_limit", "q", "q_limit"];
const PERIODS = [
  [3600, "the last hour"],
  [86400, "the last day"],
  [7 * 86400, "the last week"],
  [30 * 86400, "the last month"],
];
const MARGIN_S = 60;
const TIMEOUT_S = 120;

const CHANGES = [
  ["Time", ({ time }) => moment(unix(time))],
  ["Limits", ({ detail }) => detail, "wide"],
];

const ALARMS = [
  ["Start", ({ start }) => moment(unix(start))],
  ["Lasted", ({ start, end }) => (end ? duration(unix(end) - unix(start)) : "to the end")],
  ["Diagnosis", ({ diagnosis }) => diagnosis, "wide"],
  ["", trendButton, "actions"],
];

function trendButton({ start, end }) {
  return button("Trend", () =>
    showPeriod(unix(start) - MARGIN_S, end ? unix(end) + MARGIN_S : live.timeS),
  );
}

function start(section) {
  const [values, changes, backtest] = [panel("whole"), panel(), panel()];
  section.classList.add("halves");
  section.append(values, changes, backtest);
  onLive(({ detail }) => detail && show(values, readouts(detail.reading, VALUES)));

  const load = (camera, signal) =>
    request("journal", {
      query: { camera, subject: "model", action: "limits", ...pager.query },
      signal,
    });
  const pager = new Pager(
    100,
    ({ time }) => time,
    feed("limits", load, draw, () => 5),
  );

  function draw(entries, error) {
    show(
      changes,
      h(
        "div.heading",
        h("h3.wide", "Changes of the limits"),
        pager.buttons(entries),
        button("Trend", () => showTrends(["formation_index", ...LIMITS])),
      ),
      table(CHANGES, pager.shown(entries), entries ? "None yet." : waiting(error)),
    );
  }

  // The form is built once for each camera, so that what was typed stays.
  let formFor;
  const loadSettings = async (camera, signal) =>
    camera === formFor ? undefined : request(`cameras/${camera}/chart-settings`, { signal });
  function drawForm(settings, error) {
    formFor = settings && cameraName();
    backtest.replaceChildren(
      h("h3", "Backtest"),
      ...(settings ? form(formFor, settings) : [waiting(error)]),
    );
  }
  feed("limits", loadSettings, drawForm, () => 5);
}

function form(camera, settings) {
  const result = h("div.listing", { id: "backtest" });
  const input = ([name, value]) =>
    field(
      name,
      h("input", { name, type: "number", step: "any", placeholder: value ?? "automatic" }),
    );
  const run = h("button.primary", "Run");

  async function onsubmit(event) {
    event.preventDefault();
    const query = Object.fromEntries([...new FormData(event.target)].filter(([, text]) => text));
    run.disabled = true;
    show(result, h("p.quiet", "Running…"));
    await request(`cameras/${camera}/backtest`, { query, timeoutS: TIMEOUT_S }).then(
      (answer) => show(result, describe(answer)),
      (error) => show(result, h("p.problem", sentence(error.message))),
    );
    run.disabled = false;
  }
  return [
    h(
      "p.quiet",
      "Which formation alarms would these settings have raised on the grade being made? An empty field keeps the configured value. Nothing is changed.",
    ),
    h(
      "form.settings",
      { onsubmit },
      Object.entries(settings).map(input),
      field("Period", select("last_s", PERIODS, 86400)),
      run,
    ),
    result,
  ];
}

function describe({ alarms, judged_s, left_out_s }) {
  const left = left_out_s
    ? ` ${duration(left_out_s)} of other grades or of no valid paper were left out.`
    : "";
  return [
    h(
      "p",
      h("b", `${alarms.length} ${alarms.length === 1 ? "alarm" : "alarms"}`),
      ` in ${duration(judged_s)}.${left}`,
    ),
    alarms.length > 0 && table(ALARMS, alarms),
  ];
}
