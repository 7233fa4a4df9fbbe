// Questions and messages, over the page.

import { button, h } from "./dom.js";
import { sentence } from "./format.js";

/**
 * Return the form's fields if the user accepts, or else null. With no `accept` it is a message.
 * `check(fields)` may throw, to keep the dialog open with the error's message.
 */
export function ask(title, body, { accept, check, risky = false } = {}) {
  const problem = h("p.problem", { role: "alert" });
  const submit = accept && h("button.primary", accept);
  // Where a slip would do harm, Enter cancels.
  const cancel = button(accept ? "Cancel" : "Close", () => dialog.close(), { autofocus: risky });
  const form = h("form", h("h2", title), body, problem, h("footer", submit, cancel));
  const dialog = h("dialog", { "aria-label": title }, form);
  let answer = null;
  form.onsubmit = async (event) => {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(form));
    submit.disabled = true;
    try {
      await check?.(fields);
      answer = fields;
      dialog.close();
    } catch (error) {
      problem.textContent = sentence(error.message);
    }
    submit.disabled = false;
  };
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(answer);
    };
  });
}

export const field = (label, control) => h("label.field", h("span", label), control);

/** Return a list of `[value, label]`. `onChoose(value)` makes it act at once. */
export function select(name, options, chosen, onChoose) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  const onchange = ({ target }) => onChoose(target.value);
  return h(
    "select",
    { name, ...(onChoose && { onchange, "aria-label": name }) },
    options.map(option),
  );
}

export const checkbox = (name, label) => h("label", h("input", { type: "checkbox", name }), label);

export const noteField = (label) => field(label, h("input", { name: "note", maxlength: 500 }));
