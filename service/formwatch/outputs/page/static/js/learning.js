// Learning a reference, on one camera or on all.

import { action, send, write } from "./access.js";
import { ask, checkbox, field, select } from "./dialogs.js";
import { h } from "./dom.js";
import { sentence } from "./format.js";
import { live } from "./live.js";

const SOURCES = [
  [10, "the next 10 seconds"],
  [60, "the next minute"],
  [300, "the next 5 minutes"],
  [1800, "the next 30 minutes"],
  ["marks", "the periods marked good"],
];
/** How the service ends a refusal that the user may overrule. */
const CONFIRM_HINT = '; to learn all the same, send "confirm": true';

export const isRunning = (job) => ["collecting", "fitting"].includes(job?.state);

export function learningProgress(job) {
  const { camera, grade, state, progress, message, version } = job;
  if (isRunning(job)) {
    return h(
      "p.learning",
      `${state === "fitting" ? "Fitting" : "Learning"} grade ${grade}${message ? `: ${message}` : ""}`,
      h("progress", { value: progress }),
      action("cancel_learning", "Cancel", () => write("DELETE", `cameras/${camera}/learn`)),
    );
  }
  if (state === "done")
    return h("p.learning", `Learnt version ${version} of grade ${grade}: ${message}.`);
  return h(
    "p.learning.problem",
    `Learning ${state}, and nothing has changed. ${sentence(message)}`,
  );
}

/** `byGrade` is the answer of `GET /references`. */
export async function learn(camera, byGrade) {
  const { grade } = live.machine;
  const body = [
    h("p", `Grade ${grade} on ${camera}. Learn only from paper that you know to be good.`),
    sharingWarning(grade, byGrade),
    field("From", select("source", SOURCES, 60)),
    live.readings.length > 1 && checkbox("all", `On all ${live.readings.length} cameras`),
    live.detail.model && checkbox("extend", "Add to the reference in force"),
    h("p.quiet", "Nothing changes until learning has succeeded, and you can roll back afterwards."),
  ];
  let answer;
  async function check({ source, all, extend }) {
    const from = source === "marks" ? { source } : { seconds: Number(source) };
    answer = await start(all ? "learn" : `cameras/${camera}/learn`, {
      ...from,
      grade,
      extend: Boolean(extend),
    });
  }
  await ask("Learn a reference", body, { accept: "Learn", check });
  const refusals = [answer ?? []].flat().filter(({ refused }) => refused);
  const reason = ({ camera, refused }) =>
    h("p", h("b", camera), `: ${refused.replace(CONFIRM_HINT, "")}.`);
  if (refusals.length) ask("These cameras are not learning", refusals.map(reason));
}

function sharingWarning(grade, byGrade) {
  const owner = byGrade.find((row) => row.grade === grade)?.same_model_as ?? grade;
  const sharing = byGrade.filter((row) => row.same_model_as === owner).map((row) => row.grade);
  const warning = `This replaces the reference of grade ${owner}, which also judges ${sharing.join(", ")}.`;
  return sharing.length > 0 && h("p.problem", warning);
}

async function start(path, job) {
  try {
    return await send("POST", path, job);
  } catch (error) {
    if (!error.message.includes(CONFIRM_HINT)) throw error;
    const risk = error.message.replaceAll(CONFIRM_HINT, "");
    const body = [
      h("p.problem", sentence(risk)),
      h("p", "This paper would become the reference, and paper like it would raise no alarm."),
    ];
    const options = { accept: "Learn all the same", risky: true };
    if (!(await ask("Learn in spite of the alarm?", body, options))) throw new Error(risk);
    return send("POST", path, { ...job, confirm: true });
  }
}
