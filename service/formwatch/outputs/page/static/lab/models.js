// Training examples and dirt models.

import { action, send } from "../js/access.js";
import { address } from "../js/api.js";
import { ask, field, select } from "../js/dialogs.js";
import { byId, h, show, table } from "../js/dom.js";
import { moment } from "../js/format.js";
import { modelOptions } from "./forms.js";
import { refresh, state } from "./state.js";

const LONG = { timeoutS: 1800 };

const EXAMPLE_COLUMNS = [
  ["Type", (row) => row.type, "wide"],
  ["dpi", (row) => row.dpi, "number"],
  ["Examples", (row) => row.count, "number"],
];

const download = (id) =>
  h("a", { href: address(`lab/dirt-models/${id}`), download: `dirt-${id}.json` }, `Model ${id}`);

export function drawModels() {
  const { models, examples, min_examples } = state.models;
  const columns = [
    ["File", ({ id }) => [download(id), id === state.batch?.model && " (in use)"], "wide"],
    ["Examples", ({ summary }) => summary.examples, "number"],
    ["Date", ({ time }) => moment(time).slice(0, 10)],
  ];
  const advice = `Give particles a type. Two types with ${min_examples} examples each train a model.`;
  show(
    byId("models"),
    h("div.heading", h("h2", "Dirt types")),
    table(EXAMPLE_COLUMNS, examples, advice),
    examples.length > 0 && action("train_lab_model", "Train a model…", train),
    models.length > 0 && [
      table(columns, models),
      state.batch?.total && action("choose_lab_model", "Choose the batch’s model…", () => choose()),
    ],
  );
}

async function train() {
  const { examples, min_examples } = state.models;
  const resolutions = [...new Set(examples.map(({ dpi }) => dpi))].map((dpi) => [dpi, `${dpi} dpi`]);
  const progress = h("progress", { hidden: true });
  const body = [
    h("p", `The examples of all batches are used, for each type that has ${min_examples} or more.`),
    field("Resolution", select("dpi", resolutions, Math.round(state.page?.dpi))),
    progress,
  ];
  let trained;
  const check = async ({ dpi }) => {
    progress.hidden = false;
    const training = send("POST", "lab/dirt-models", { dpi: Number(dpi) }, LONG);
    trained = await training.finally(() => progress.toggleAttribute("hidden"));
    await refresh();
  };
  if (!(await ask("Train a model", body, { accept: "Train", check }))) return;
  const { id, types_left_out: few } = trained;
  const news = [
    h("p", `Model ${id} is ready. New batches are offered the newest model.`),
    few.length > 0 && h("p.problem", `Left out, with too few examples: ${few.join(", ")}.`),
  ];
  await (state.batch?.total ? choose(id, news) : ask("Trained", news));
}

function choose(offered = state.batch.model, news = null) {
  const path = `lab/batches/${state.batch.id}/model`;
  const body = [
    news,
    field("Dirt model", select("model", modelOptions(), String(offered ?? ""))),
    h("p.quiet", "The counts, and the types that people have given, stay as they are."),
  ];
  const check = ({ model }) => send("PUT", path, { model: Number(model) || null }, LONG);
  return ask("The batch’s model", body, { accept: "Use", check });
}
