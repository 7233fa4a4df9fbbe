// The OpenAPI description, as a page to read.

import { byId, h, show, table } from "./dom.js";
import { words } from "./format.js";

const LIMITS = {
  minimum: "≥",
  exclusiveMinimum: ">",
  maximum: "≤",
  exclusiveMaximum: "<",
  maxLength: "length ≤",
};

const api = await (await fetch("openapi.json")).json();
const operations = Object.entries(api.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ path, method, ...operation })),
);
const subjects = [...new Set(operations.flatMap(({ tags }) => tags))];

show(
  byId("docs"),
  h("p", `Version ${api.info.version}. ${api.info.summary}`),
  h("p", "A refusal has a status of 4xx or 5xx, and names its cause in ", h("code", "detail"), "."),
  h(
    "nav",
    [...subjects, "types"].map((name) => h("a", { href: `#${name}` }, words(name))),
  ),
  subjects.map((name) => [
    h("h2", { id: name }, words(name)),
    operations.filter(({ tags }) => tags.includes(name)).map(operation),
  ]),
  h("h2", { id: "types" }, "Types"),
  Object.entries(api.components.schemas).map(definition),
);
byId(location.hash.slice(1))?.scrollIntoView();

function operation({
  method,
  path,
  description,
  security,
  parameters = [],
  requestBody,
  responses,
}) {
  const rows = parameters.map((each) => ({
    ...each,
    name: each.in === "path" ? `{${each.name}}` : each.name,
  }));
  const answers = Object.entries(responses).filter(([status]) => status.startsWith("2"));
  return h(
    "section.panel",
    h(
      "h3",
      h("code", `${method.toUpperCase()} ${path}`),
      security && h("span.quiet", "needs a token"),
    ),
    prose(description),
    fields("Parameter", rows),
    requestBody && h("p", "Takes ", content(requestBody)),
    answers.map(([status, answer]) => h("p", `Gives ${status}: `, content(answer))),
  );
}

function definition([name, schema]) {
  const rows = Object.entries(schema.properties ?? {}).map(([key, property]) => ({
    name: key,
    schema: property,
    required: schema.required?.includes(key),
  }));
  const body = schema.properties ? fields("Field", rows) : h("p", type(schema));
  return h("section.panel", { id: name }, h("h3", name), prose(schema.description), body);
}

function fields(heading, rows) {
  const columns = [
    [heading, ({ name }) => h("code", name)],
    ["Type", ({ schema }) => type(schema), "text"],
    ["Default", ({ schema, required }) => (required ? "required" : JSON.stringify(schema.default))],
    ["", ({ schema }) => prose(schema.description), "text"],
  ];
  return rows.length > 0 && table(columns, rows);
}

function content(body) {
  const forms = Object.entries(body.content ?? {});
  return either(
    forms.map(([media, { schema }]) =>
      media === "application/json" && schema ? type(schema) : media,
    ),
  );
}

function type(schema) {
  const name = schema.$ref?.split("/").at(-1);
  if (name) return h("a", { href: `#${name}` }, name);
  if (schema.anyOf) return either(schema.anyOf.map(type));
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(", ");
  if (schema.items) return ["list of ", type(schema.items)];
  const limits = Object.keys(LIMITS)
    .filter((key) => schema[key] <= Number.MAX_SAFE_INTEGER)
    .map((key) => `${LIMITS[key]} ${schema[key]}`);
  return `${schema.format ?? schema.type ?? "any"}${limits.length ? ` (${limits.join(", ")})` : ""}`;
}

function either(parts) {
  return parts.map((part, i) => [i > 0 && " or ", part]);
}

/** Descriptions are plain text, with code between backticks. */
function prose(text) {
  return (
    text &&
    h(
      "p",
      text.split("`").map((part, i) => (i % 2 ? h("code", part) : part)),
    )
  );
}
