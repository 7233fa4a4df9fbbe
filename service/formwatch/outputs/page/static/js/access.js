// The write token, and the writes that need it.

import { request } from "./api.js";
import { ask, field } from "./dialogs.js";
import { byId, h, show } from "./dom.js";
import { sentence } from "./format.js";
import { refresh } from "./live.js";
import { takeToken } from "./route.js";

const KEY = "formwatch.user";
const WHERE = [
  "It is in the file named ",
  ["token"],
  " (or ",
  ["token-NAME"],
  ") in the service’s data folder, unless ",
  ["FORMWATCH_TOKEN"],
  " is set. The service logs the path as it starts. This browser keeps it until you sign out.",
];

const user = () => JSON.parse(localStorage.getItem(KEY));

export function startAccess() {
  byId("user").onclick = () => (user() ? signOut() : signIn());
  addEventListener("storage", showUser);
  addEventListener("hashchange", useLink);
  showUser();
  useLink();
}

/**
 * Make a change, asking for a token if need be. Give the answer; or tell the user why there is
 * none, and give null. `takeOver(message)` may deal with a refusal itself, by giving a promise.
 */
export async function write(method, path, body, takeOver) {
  if (!user() && !(await signIn())) return null;
  try {
    const answer = await request(path, { method, body, token: user().token });
    refresh();
    return answer;
  } catch (error) {
    const { status, message } = error;
    if (status === 401) keep(null);
    if (status === 401 || status === 403) {
      return (await signIn(message)) && write(method, path, body, takeOver);
    }
    const title = !status ? "It may not have been done" : status === 507 ? "Not saved" : "Not done";
    return takeOver?.(message) ?? ask(title, h("p", sentence(message)));
  }
}

function signIn(refusal) {
  const input = h("input", {
    name: "token",
    type: "password",
    required: true,
    autocomplete: "off",
  });
  const body = [
    refusal && h("p.problem", sentence(refusal)),
    h("p", "Anyone may look. To change anything, give a token."),
    field("Token", input),
    h(
      "p.quiet",
      WHERE.map((part) => (Array.isArray(part) ? h("code", part) : part)),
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
}
