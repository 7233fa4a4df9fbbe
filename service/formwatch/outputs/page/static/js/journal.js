// Who did what, and when.

import { showAlarmDialog } from "./alarm-dialog.js";
import { downloads, request } from "./api.js";
import { ALARM_KINDS } from "./declared.js";
import { button, h, show, table } from "./dom.js";
import { feed, waiting } from "./feed.js";
import { capital, moment, unix } from "./format.js";
import { cameraName } from "./live.js";
import { Pager } from "./pager.js";

export const view = { name: "journal", label: "Journal", start };

const COLUMNS = [
  ["Time", ({ time }) => moment(unix(time))],
  [
    "Subject",
    ({ subject }) =>
      subject in ALARM_KINDS ? `${ALARM_KINDS[subject].label} alarm` : capital(subject),
  ],
  ["What", ({ action }) => action],
  ["Who", ({ who }) => who],
  ["Detail", ({ detail }) => detail, "wide"],
  ["", pictureButton, "actions"],
];

function pictureButton({
  action,
  alarm_id: id,
  subject: kind,
  camera,
  detail: message,
  time: since,
}) {
  const open = () => showAlarmDialog({ id, kind, camera, message, since });
  return action === "raised" && camera && button("Picture", open);
}

function start(section) {
  section.classList.add("panel", "listing");
  const load = (camera, signal) =>
    request("journal", { query: { camera, ...pager.query }, signal });
  const pager = new Pager(
    200,
    ({ time }) => time,
    feed("journal", load, draw, () => 3),
  );

  function draw(entries, error) {
    const camera = cameraName();
    show(
      section,
      h(
        "div.heading",
        h("h3.wide", `Journal of ${camera} and the machine`),
        pager.buttons(entries),
        downloads("journal", { camera, limit: 10_000 }, `${camera}-journal`),
      ),
      table(COLUMNS, pager.shown(entries), entries ? "Nothing yet." : waiting(error)),
    );
  }
}
