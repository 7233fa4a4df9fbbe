// The process variables that the DCS writes, with their ages.

import { downloads } from "./api.js";
import { showCauses } from "./causes.js";
import { button, h, show, table } from "./dom.js";
import { duration, precise } from "./format.js";
import { cameraName, hasProcessVariables, onLive } from "./live.js";
import { periodButtons, periodQuery, shownPeriod } from "./period.js";
import { route } from "./route.js";
import { processTrendId, showTrends } from "./trend-list.js";

export const view = { name: "process", label: "Process", isOffered: hasProcessVariables, start };

const NONE = "None. Declare each variable in the configuration, as [process.NAME].";

const COLUMNS = [
  ["Variable", ({ name }) => name],
  ["Value", ({ value }) => h("b", precise(value)), "number"],
  ["Unit", ({ unit }) => unit],
  ["Written", age],
  ["Description", ({ description }) => description, "wide"],
  [
    "",
    ({ name }) => button("Trend", () => showTrends(["formation_index", processTrendId(name)])),
    "actions",
  ],
];

function age({ value, age_s }) {
  if (age_s === null) return "never";
  return `${duration(age_s)} ago${value === null ? ": too old to use" : ""}`;
}

function start(section) {
  section.classList.add("panel", "listing");
  onLive(({ machine }) => {
    if (route().view !== "process") return;
    const rows = Object.entries(machine?.process ?? {}).map(([name, row]) => ({ name, ...row }));
    const period = shownPeriod();
    show(
      section,
      h(
        "div.heading",
        h("h3.wide", "Process variables"),
        machine && [
          periodButtons(period),
          button("What moved with it?", () => showCauses(cameraName(), period)),
          downloads("process/history", { ...periodQuery(period), points: 86400 }, "process"),
        ],
      ),
      table(COLUMNS, rows, machine ? NONE : "Not known."),
    );
  });
}
