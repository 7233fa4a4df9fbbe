// The write token, its role, and the writes that need it.

import { ApiError, request } from "./api.js";
import { ask, field } from "./dialogs.js";
import { button, byId, h, show } from "./dom.js";
import { sentence } from "./format.js";
import { takeToken } from "./route.js";

const KEY = "formwatch.user";

/** The roles that may use each write, by its `operationId` in the OpenAPI description. */
let rolesOf = null;

/** Return `{ name, role, token }` if someone is signed in, or else null. */
export const user = () => JSON.parse(localStorage.getItem(KEY));

export function startAccess() {
  byId("user").onclick = () => (user() ? signOut() : signIn());
  addEventListener("storage", showUser);
  addEventListener("hashchange", useLink);
  showUser();
  useLink();
}

/**
 * Return a button that leads to the write `operation`. It is disabled if the user's role may not
 * use that write. It ignores the second half of a double click, which would land on the next row.
 */
export function action(operation, label, onclick, attributes = {}) {
  const roles = rolesOf?.[operation];
  const isRefused = user() && roles && !roles.includes(user().role);
  const refusal = isRefused && { disabled: true, title: `Needs the role ${roles.join(" or ")}` };
  return button(label, (click) => click.detail < 2 && onclick(), { ...attributes, ...refusal });
}

/**
 * Make a change, asking for a token if necessary. Return the answer, or throw an ApiError.
 * As the `check` of a dialog, a refusal is shown in the dialog, and what was typed stays.
 */
export async function send(method, path, body, options = {}) {
  if (!user() && !(await signIn())) throw new ApiError("nobody is signed in", 401);
  try {
    const answer = await request(path, { ...options, method, body, token: user().token });
    dispatchEvent(new Event("written"));
    return answer;
  } catch (error) {
    if (error.status === 401) keep(null);
    if ([401, 403].includes(error.status) && (await signIn(error.message))) {
      return send(method, path, body, options);
    }
    throw error.status ? error : new ApiError(`${error.message}: it may not have been done`);
  }
}

/** Like `send`, but show a refusal in a dialog of its own, and then return null. */
export async function write(method, path, body, options) {
  try {
    return await send(method, path, body, options);
  } catch ({ status, message }) {
    if ([401, 403].includes(status)) return null;
    const title = !status ? "No answer" : status === 507 ? "Not saved" : "Not done";
    return ask(title, h("p", sentence(message)));
  }
}

function signIn(refusal) {
  const input = { name: "token", type: "password", required: true, autocomplete: "off" };
  const body = [
    refusal && h("p.problem", sentence(refusal)),
    h("p", "Anyone may look. To change anything, enter a token."),
    field("Token", h("input", input)),
    h(
      "p.quiet",
      ["It is in the file ", h("code", "token"), " (or ", h("code", "token-NAME"), ") "],
      ["in the service’s data folder, unless ", h("code", "FORMWATCH_TOKEN"), " is set. "],
      "The service logs the path as it starts. This browser keeps it until you sign out.",
    ),
  ];
  return ask("Sign in", body, { accept: "Sign in", check: ({ token }) => adopt(token.trim()) });
}

async function signOut() {
  const body = h("p", "This browser will forget the token.");
  if (await ask(`Sign out ${user().name}?`, body, { accept: "Sign out" })) keep(null);
}

function useLink() {
  const token = takeToken();
  if (token) adopt(token).catch((error) => signIn(error.message));
}

async function adopt(token) {
  if (!/^[ -~]+$/.test(token)) throw new Error("the token is not known");
  keep({ ...(await request("whoami", { method: "POST", token })), token });
}

function keep(signedIn) {
  if (signedIn) localStorage.setItem(KEY, JSON.stringify(signedIn));
  else localStorage.removeItem(KEY);
  showUser();
}

function showUser() {
  show(byId("user"), user() ? `${user().name} · ${user().role}` : "Sign in");
  // Until the roles are known every action is offered, and the service still checks each one.
  if (user() && !rolesOf) loadRoles().catch(() => setTimeout(showUser, 5000));
}

async function loadRoles() {
  const { paths } = await request("../../openapi.json");
  const writes = Object.values(paths)
    .flatMap(Object.values)
    .filter(({ security }) => security);
  rolesOf = Object.fromEntries(writes.map((it) => [it.operationId, it.security[0].HTTPBearer]));
}
