// The laboratory's results for reels, against our formation index.

import { action, send } from "./access.js";
import { request } from "./api.js";
import { ask, field } from "./dialogs.js";
import { choice, h, show, table } from "./dom.js";
import { feed, waiting } from "./feed.js";
import { fixed, sentence } from "./format.js";

const DEFAULT_NAME = "formation";
const MARGIN = 0.06;

export const view = { name: "lab-values", label: "Lab values", start };

function start(section) {
  section.classList.add("panel", "listing");
  let chosen = null;

  async function load(camera, signal) {
    const names = [...new Set((await request("lab-values", { signal })).map(({ name }) => name))];
    const name = names.includes(chosen) ? chosen : (names[0] ?? DEFAULT_NAME);
    const found = await request(`cameras/${camera}/lab-comparison`, { query: { name }, signal });
    return { names, name, ...found };
  }

  function choose(name) {
    chosen = name;
    again();
  }

  function draw(result, error) {
    const { names = [], name = DEFAULT_NAME, grades = [], left_out = [] } = result ?? {};
    const empty = result ? "Enter a reel’s result to compare it with ours." : waiting(error);
    show(
      section,
      h(
        "div.heading",
        h("h3.wide", "Lab values against the formation index"),
        h("div.joined", names.map((each) => choice(each, each === name, () => choose(each)))),
        action("add_lab_value", "Enter a result…", () => enter(name), { class: "primary" }),
      ),
      left_out.length > 0 && h("p.quiet", sentence(`left out: ${left_out.join("; ")}`)),
      grades.length ? grades.map((grade) => agreement(grade, name)) : h("p.quiet", empty),
    );
  }

  const again = feed("lab-values", load, draw, () => 10);
}

function agreement({ grade, points, slope, intercept, r_squared }, name) {
  const fit =
    slope === null
      ? "a line needs three different reels"
      : `slope ${slope.toPrecision(3)} per 1% of index, intercept ${intercept.toPrecision(3)}, R² ${fixed(r_squared, 2)}`;
  const columns = [
    ["Reel", ({ reel }) => reel],
    ["Our index, %", ({ ours }) => fixed(ours, 2), "number"],
    [name, ({ lab }) => String(lab), "number"],
    ["", (point) => action("delete_lab_value", "Delete…", () => remove(point)), "actions"],
  ];
  return [
    h("div.heading", h("h3", `Grade ${grade}`), h("span.wide", fit)),
    h(
      "div.agreement",
      scatter(points, slope === null ? null : (ours) => slope * ours + intercept, name),
      table(columns, points, "", ({ id }) => ({ "data-key": id })),
    ),
  ];
}

/** Return the ends of an axis, and a function that gives a value's place on it in per cent. */
function axis(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const place = (value) =>
    high > low ? 100 * (MARGIN + ((1 - 2 * MARGIN) * (value - low)) / (high - low)) : 50;
  return { low, high, place };
}

function scatter(points, line, name) {
  const [x, y] = ["ours", "lab"].map((key) => axis(points.map((point) => point[key])));
  const dots = points.map(({ reel, ours, lab }) =>
    h("i", { title: `Reel ${reel}`, style: `left: ${x.place(ours)}%; bottom: ${y.place(lab)}%` }),
  );
  // The plot is square, so an angle in per cent is the angle on the screen.
  const segment = () => {
    const [left, bottom] = [x.place(x.low), y.place(line(x.low))];
    const [across, up] = [x.place(x.high) - left, y.place(line(x.high)) - bottom];
    const shape = `width: ${Math.hypot(across, up)}%; rotate: ${-Math.atan2(up, across)}rad`;
    return h("hr", { style: `left: ${left}%; bottom: ${bottom}%; ${shape}` });
  };
  const scales = `Up: ${name}, ${y.low} to ${y.high}. Across: our index, ${fixed(x.low, 2)} to ${fixed(x.high, 2)}%.`;
  return h("figure", h("div.scatter", line && segment(), dots), h("figcaption.quiet", scales));
}

function enter(name) {
  const form = [
    field("Reel", h("input", { name: "reel", required: true, maxlength: 80 })),
    field("What was measured", h("input", { name: "name", value: name, required: true })),
    field("Result", h("input", { name: "value", type: "number", step: "any", required: true })),
  ];
  const check = (fields) => send("POST", "lab-values", { ...fields, value: Number(fields.value) });
  return ask("Enter a lab result", form, { accept: "Enter", check });
}

function remove({ id, reel }) {
  const check = () => send("DELETE", `lab-values/${id}`);
  const text = h("p", `The result for reel ${reel} will be deleted.`);
  return ask("Delete a lab result", text, { accept: "Delete", check, risky: true });
}
