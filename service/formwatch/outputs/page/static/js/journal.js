// Who did what, and when.

import { showAlarmPicture } from "./alarm-picture.js";
import { address, request } from "./api.js";
import { button, byId, h, show, table } from "./dom.js";
import { capital, moment, unix } from "./format.js";
import { cameraName } from "./live.js";
import { feed, waiting } from "./feed.js";
import { ALARMS } from "./words.js";

const MOST_SHOWN = 200;

const COLUMNS = [
  ["Time", ({ time }) => moment(unix(time))],
  [
    "Subject",
    ({ subject }) => (subject in ALARMS ? `${ALARMS[subject][0]} alarm` : capital(subject)),
  ],
  ["What", ({ action }) => action],
  ["Who", ({ who }) => who],
  ["Detail", ({ detail }) => detail, "wide"],
  ["", picture, "actions"],
];

function picture({ action, alarm_id, subject, camera, detail, time }) {
  const open = () => showAlarmPicture(alarm_id, subject, camera, detail, time);
  return action === "raised" && camera && button("Picture", open);
}

export const view = { name: "journal", label: "Journal", start };

function start(section) {
  section.classList.add("panel", "listing");
  const load = (camera, signal) =>
    request("journal", { query: { camera, limit: MOST_SHOWN }, signal });
  feed("journal", load, draw, () => 3);
}

function draw(entries, error) {
  const camera = cameraName();
  const href = address("journal", { camera, limit: 10_000, format: "csv" });
  show(
    byId("journal"),
    h(
      "div.heading",
      h("h3.wide", `Journal of ${camera} and the machine`),
      h("a.button", { href, download: `${camera}-journal.csv` }, "CSV"),
    ),
    table(COLUMNS, entries ?? [], entries ? "Nothing yet." : waiting(error)),
  );
}
