// Learning a reference, its versions, and going back to an earlier one.

import { send, write } from "./access.js";
import { address, request } from "./api.js";
import { ask, field, select } from "./dialogs.js";
import { button, byId, h, show, table } from "./dom.js";
import { fixed, moment, sentence, unix } from "./format.js";
import { cameraName, live } from "./live.js";
import { showMarks } from "./marks.js";
import { feed, waiting } from "./feed.js";

const SOURCES = [
  [10, "the next 10 seconds"],
  [60, "the next minute"],
  [300, "the next 5 minutes"],
  [1800, "the next 30 minutes"],
  ["marks", "the stretches marked good"],
];

let again;

export const view = { name: "references", label: "References", start };

function start(section) {
  section.append(...["models", "marks"].map((id) => h("section.panel.listing", { id })));
  const load = (camera, signal) =>
    Promise.all(
      ["models", "learn", "marks"].map((of) => request(`cameras/${camera}/${of}`, { signal })),
    );
  again = feed("references", load, draw, () => 1);
}

function draw(heard, error) {
  const [models, lesson, marks] = heard ?? [];
  const camera = cameraName();
  const current = live.detail.model;
  const earlier = models?.find(
    ({ grade, version }) => grade === current?.grade && version < current.version,
  );
  const isLearning = ["collecting", "fitting"].includes(lesson?.state);
  const columns = [
    ["Grade", ({ grade }) => grade, "text"],
    ["Version", ({ version }) => version, "number"],
    ["Made", ({ created }) => moment(unix(created))],
    ["By", ({ who }) => who],
    ["Origin", ({ origin }) => origin],
    ["Frames", ({ frames }) => frames, "number"],
    ["Index", ({ formation_index }) => fixed(formation_index, 2), "number"],
    ["", (model) => actions(camera, model), "actions"],
  ];
  show(
    byId("models"),
    h(
      "div.heading",
      h("h3.wide", `References of ${camera}`),
      button("Learn…", () => learn(camera, current), { class: "primary", disabled: isLearning }),
      button("Roll back…", () => restore(camera, earlier), { disabled: !earlier }),
    ),
    lesson && progress(lesson, isLearning),
    table(
      columns,
      models ?? [],
      models ? "None yet. Learn one while the paper is good." : waiting(error),
      (model) => ({
        "data-key": model.id,
        class: model.id === current?.id && "current",
      }),
    ),
  );
  showMarks(camera, marks, error, again);
}

const actions = (camera, model) => [
  model.in_force ? h("b", "In force") : button("Restore…", () => restore(camera, model)),
  h("a.button", { href: address(`cameras/${camera}/models/${model.id}`) }, "Export"),
];

function progress({ camera, grade, state, progress, message, version }, isLearning) {
  if (isLearning) {
    return h(
      "p.lesson",
      state === "fitting" ? `Fitting grade ${grade}` : `Learning grade ${grade}`,
      h("progress", { value: progress }),
      button("Cancel", () => write("DELETE", `cameras/${camera}/learn`).then(again)),
    );
  }
  if (state === "done")
    return h("p.lesson", `Learnt version ${version} of grade ${grade}: ${message}.`);
  return h("p.lesson.problem", `Learning ${state}, and nothing has changed. ${sentence(message)}`);
}

async function learn(camera, current) {
  const { grade } = live.machine;
  const body = [
    h("p", `Grade ${grade} on ${camera}. Learn only from paper that you know to be good.`),
    field("From", select("source", SOURCES, 60)),
    current &&
      h("label", h("input", { type: "checkbox", name: "extend" }), "Add to the reference in force"),
    h("p.quiet", "Nothing changes until learning has succeeded, and you can roll back afterwards."),
  ];
  const asked = await ask("Learn a reference", body, { accept: "Learn" });
  if (!asked) return;
  const from = asked.source === "marks" ? { source: "marks" } : { seconds: Number(asked.source) };
  const [path, lesson] = [`cameras/${camera}/learn`, { ...from, grade, extend: "extend" in asked }];
  await send("POST", path, lesson).catch(({ message }) => {
    const [risk, canBeOverruled] = message.split("; to learn all the same");
    return canBeOverruled ? insist(risk, path, lesson) : ask("Not done", h("p", sentence(message)));
  });
  again();
}

async function insist(risk, path, lesson) {
  const body = [
    h("p.problem", sentence(risk)),
    h("p", "This paper would become the reference, and paper like it would raise no alarm."),
  ];
  const options = { accept: "Learn all the same", risky: true };
  if (await ask("Learn in spite of the alarm?", body, options)) {
    await write("POST", path, { ...lesson, confirm: true });
  }
}

// Rolling back names its version too, so that two people at once do not go back by two.
async function restore(camera, { id, grade, version, created, who }) {
  const made = `made ${moment(unix(created))} by ${who}`;
  const body = h("p", `Grade ${grade} on ${camera} will be judged by version ${version}, ${made}.`);
  if (await ask(`Go to version ${version}?`, body, { accept: "Put in force", risky: true })) {
    await write("POST", `cameras/${camera}/models/${id}/restore`);
    again();
  }
}
