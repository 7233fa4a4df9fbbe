// The controls of a simulated camera, built from the service's description of them.

import { action, send, write } from "./access.js";
import { request } from "./api.js";
import { titleOf } from "./declared.js";
import { ask, field, select } from "./dialogs.js";
import { byId, h, show } from "./dom.js";
import { feed } from "./feed.js";
import { cameraName, live, onLive } from "./live.js";

/** A condition with more choices than this gets a list instead of buttons. */
const MAX_BUTTONS = 5;

export function startSimulator() {
  const panel = byId("simulator");
  let [controls, conditions] = [null, null];

  async function load(camera, signal) {
    if (!live.detail.controllable) return null;
    controls ??= await request(`cameras/${camera}/simulator/controls`, { signal });
    return request(`cameras/${camera}/simulator`, { signal });
  }

  function draw() {
    panel.hidden = !live.detail?.controllable;
    panel.inert = Boolean(live.lost);
    // Never where a reel number could be a mill's own.
    const playsDcs =
      live.machine?.age_s === null && live.readings.every(({ simulated }) => simulated);
    show(
      panel,
      h(
        "div.heading",
        h("h3", "Simulator"),
        h("span.quiet.wide", "try Poor"),
        playsDcs && action("unlink_dcs", "Next reel", nextReel),
        conditions && action("set_conditions", "More…", () => editConditions(controls, conditions)),
      ),
      conditions && quickControls(controls, conditions),
    );
  }

  function hear(heard) {
    conditions = heard;
    draw();
  }
  feed(null, load, hear, () => 2);
  onLive(draw);
}

const path = () => `cameras/${cameraName()}/simulator`;

const optionsOf = ({ choices }) =>
  Object.entries(choices).map(([value, { label }]) => [value, label]);

function quickControls(controls, conditions) {
  const set = (name, value) => write("PUT", path(), { [name]: value });
  const toggle = (label, isOn, onclick) =>
    action("set_conditions", label, onclick, { "aria-pressed": String(isOn) });
  const row = (label, content) =>
    h("div.choices", { role: "group", "aria-label": label }, h("span", label), content);

  function choices([name, control]) {
    const options = optionsOf(control);
    const one = ([value, label]) =>
      toggle(label, conditions[name] === value, () => set(name, value));
    const list = select(name, options, conditions[name], (value) => set(name, value));
    list.disabled = toggle().disabled;
    return (
      options.length > 0 &&
      row(control.label, options.length > MAX_BUTTONS ? list : options.map(one))
    );
  }
  const switches = Object.entries(controls)
    .filter(([, { typical }]) => typical !== null)
    .map(([name, { group, typical }]) =>
      toggle(group, conditions[name] !== 0, () => set(name, conditions[name] ? 0 : typical)),
    );
  return [Object.entries(controls).map(choices), row("Add", switches)];
}

function editConditions(controls, conditions) {
  const isList = (name) => optionsOf(controls[name]).length > 0;
  const groups = new Map();
  for (const [name, control] of Object.entries(controls)) {
    const { group, minimum: min, maximum: max, description: title } = control;
    const input = isList(name)
      ? select(name, optionsOf(control), conditions[name])
      : h("input", { name, type: "number", step: "any", min, max, title, value: conditions[name] });
    groups.set(group, [...(groups.get(group) ?? []), field(titleOf(control), input)]);
  }
  const body = h(
    "div.columns",
    [...groups].map(([group, fields]) => h("div.listing", h("h3", group), fields)),
  );
  function check(fields) {
    const changes = Object.entries(fields)
      .filter(([name, text]) => text !== "" && text !== String(conditions[name]))
      .map(([name, text]) => [name, isList(name) ? text : Number(text)]);
    return changes.length && send("PUT", path(), Object.fromEntries(changes));
  }
  ask(`Simulated conditions of ${cameraName()}`, body, { accept: "Apply", check });
}

async function nextReel() {
  const reel = (Number.parseInt(live.machine.reel, 10) || 0) + 1;
  // Having heard from a DCS, the service would raise an alarm when it heard no more.
  if (await write("PUT", "machine", { reel })) await write("DELETE", "machine/link");
}
