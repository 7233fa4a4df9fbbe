// The references: their versions, which grades have one, and going back to an earlier one.

import { action, send } from "./access.js";
import { address, request } from "./api.js";
import { ask } from "./dialogs.js";
import { h, panel, show, table } from "./dom.js";
import { feed, waiting } from "./feed.js";
import { fixed, moment, unix } from "./format.js";
import { isRunning, learn, learningProgress } from "./learning.js";
import { cameraName, live } from "./live.js";
import { markList } from "./marks.js";

export const view = { name: "references", label: "References", start };

const NONE = "None yet. Learn one while the paper is good.";

function start(section) {
  const [versions, marked, grades] = [panel(), panel(), panel("whole")];
  [versions.id, marked.id, grades.id] = ["models", "marks", "grades"];
  section.append(versions, marked, grades);

  async function load(camera, signal) {
    const paths = ["models", "learn", "marks"].map((name) => `cameras/${camera}/${name}`);
    return Promise.all([...paths, "references"].map((path) => request(path, { signal })));
  }

  function draw(heard, error) {
    const [models, job, marks, byGrade] = heard ?? [];
    show(
      versions,
      heard ? versionList(cameraName(), models, job, byGrade) : h("p.quiet", waiting(error)),
    );
    show(marked, heard && markList(cameraName(), marks));
    show(grades, heard && gradeTable(byGrade));
  }
  feed("references", load, draw, () => 1);
}

function versionList(camera, models, job, byGrade) {
  const current = models.find(({ id }) => id === live.detail.model?.id);
  const earlier = models.find(
    ({ grade, version }) => grade === current?.grade && version === current.replaced_version,
  );
  const buttons = (model) => [
    model.in_force
      ? h("b", "In force")
      : action("restore_model", "Restore…", () => restore(camera, model)),
    h("a.button", { href: address(`cameras/${camera}/models/${model.id}`) }, "Export"),
  ];
  const columns = [
    ["Grade", ({ grade }) => grade, "text"],
    ["Version", ({ version }) => version, "number"],
    ["Made", ({ created }) => moment(unix(created))],
    ["By", ({ who }) => who],
    ["Origin", ({ origin }) => origin],
    ["Frames", ({ frames }) => frames, "number"],
    ["Index", ({ formation_index }) => fixed(formation_index, 2), "number"],
    ["", buttons, "actions"],
  ];
  return [
    h(
      "div.heading",
      h("h3.wide", `References of ${camera}`),
      action("learn", "Learn…", () => learn(camera, byGrade), {
        class: "primary",
        disabled: isRunning(job),
      }),
      action("roll_back", "Roll back…", () => rollBack(camera, current, earlier), {
        disabled: !earlier,
      }),
    ),
    job && learningProgress(job),
    table(columns, models, NONE, (model) => ({
      "data-key": model.id,
      class: model === current && "current",
    })),
  ];
}

function gradeTable(rows) {
  const version = (camera) => [
    camera,
    ({ versions }) => versions[camera] ?? h("b", "none"),
    "number",
  ];
  const name = ({ grade, same_model_as: owner }) => [
    grade,
    owner && h("span.quiet", ` uses that of ${owner}`),
  ];
  const columns = [["Grade", name, "text"], ...Object.keys(rows[0].versions).map(version)];
  return [
    h("h3", "The version in force, by grade and camera"),
    table(columns, rows, "", ({ grade }) => ({ class: grade === live.machine.grade && "current" })),
  ];
}

function confirmVersion(title, camera, { grade, version, created, who }, check) {
  const made = `made ${moment(unix(created))} by ${who}`;
  const body = h("p", `Grade ${grade} on ${camera} will be judged by version ${version}, ${made}.`);
  ask(title, body, { accept: "Put in force", risky: true, check });
}

function restore(camera, model) {
  const check = () => send("POST", `cameras/${camera}/models/${model.id}/restore`);
  confirmVersion(`Restore version ${model.version}?`, camera, model, check);
}

function rollBack(camera, current, earlier) {
  async function check() {
    // Two people at once must not go back by two versions.
    const models = await request(`cameras/${camera}/models`);
    if (!models.find(({ id }) => id === current.id).in_force) {
      throw new Error(`version ${current.version} is no longer in force`);
    }
    await send("POST", `cameras/${camera}/models/rollback`, { grade: current.grade });
  }
  confirmVersion(
    `Roll back to version ${earlier.version}, which was last in force?`,
    camera,
    earlier,
    check,
  );
}
