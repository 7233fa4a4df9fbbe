// Building and updating elements. A string only ever becomes a text node, never markup.

const HANDLERS = ["onclick", "onchange", "oninput", "onsubmit"];

export const byId = (id) => document.getElementById(id);

/** Return `tag.class.class`. Attributes and children that are false or null are left out. */
export function h(name, ...rest) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(key)) element[key] = value;
    else if (value !== false && value != null) set(element, key, value === true ? "" : value);
  }
  element.append(...nodes(rest));
  return element;
}

export const button = (label, onclick, attributes = {}) =>
  h("button", { type: "button", onclick, ...attributes }, label);

/** Return one of a set of buttons, of which one is chosen. */
export const choice = (label, chosen, onclick) =>
  button(label, onclick, { "aria-pressed": String(chosen) });

/** Return a panel whose parts stand under each other. `whole` makes it as wide as the view. */
export const panel = (kind, ...children) =>
  h(`section.panel.listing${kind ? `.${kind}` : ""}`, children);

/** Return a table. A column is `[heading, row => content, class]`. */
export function table(columns, rows, ifEmpty, rowAttributes = () => ({})) {
  if (!rows.length) return h("p.quiet", ifEmpty);
  const headings = columns.map(([heading, , kind]) => h("th", { class: kind }, heading));
  const cells = (row) =>
    columns.map(([label, cell, kind]) => h("td", { class: kind, "data-label": label }, cell(row)));
  const body = rows.map((row) => h("tr", rowAttributes(row), cells(row)));
  return h("div.scroll", h("table", h("thead", h("tr", headings)), h("tbody", body)));
}

/**
 * Set the children of an element, changing only what differs, so that focus, scrolling and a
 * button under a finger outlive the update. An element is never reused for another `data-key`.
 */
export function show(parent, ...children) {
  const old = [...parent.childNodes];
  const fresh = nodes(children);
  fresh.forEach((node, i) => (old[i] ? update(old[i], node) : parent.append(node)));
  for (const node of old.slice(fresh.length)) node.remove();
}

function update(old, node) {
  if (old.nodeName !== node.nodeName || old.dataset?.key !== node.dataset?.key) {
    old.replaceWith(node);
  } else if (node instanceof Text) {
    if (old.data !== node.data) old.data = node.data;
  } else {
    for (const key of old.getAttributeNames()) {
      if (!node.hasAttribute(key)) old.removeAttribute(key);
    }
    for (const { name, value } of node.attributes) {
      if (old.getAttribute(name) !== value) set(old, name, value);
    }
    for (const key of HANDLERS) old[key] = node[key];
    const { value } = node;
    show(old, [...node.childNodes]);
    // A list that acts at once shows the present value, and not a choice that was refused.
    if (old.nodeName === "SELECT" && old.onchange && old.value !== value) old.value = value;
  }
}

function set(element, key, value) {
  // The content security policy refuses a style attribute, but not the same through the CSSOM.
  if (key === "style") element.style.cssText = value;
  else element.setAttribute(key, value);
}

const nodes = (children) =>
  children
    .flat(Infinity)
    .filter((child) => child !== false && child != null)
    .map((child) => (child instanceof Node ? child : new Text(child)));
