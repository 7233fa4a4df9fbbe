// What is being looked at, kept in the address so that a wall screen can be bookmarked.

export const parameters = () => new URLSearchParams(location.hash.slice(1));

/** Return the view, the camera, and the trends' length and end (null follows the present). */
export function route() {
  const asked = parameters();
  const within = (name, least, most) => {
    const value = Number(asked.get(name));
    return value >= least && value <= most ? value : null;
  };
  return {
    view: asked.get("view") ?? "watch",
    camera: asked.get("camera"),
    spanS: within("span_s", 1, 366 * 86400),
    endS: within("end_s", 366 * 86400, 7e9),
  };
}

/** Return the link to here, but for these parameters. Null takes one away. */
export function link(changes) {
  const all = Object.entries({ ...Object.fromEntries(parameters()), ...changes });
  return `#${new URLSearchParams(all.filter(([, value]) => value != null))}`;
}

export function go(changes) {
  location.hash = link(changes);
}

/** Show the trends of exactly this period, so that a reel's has nothing of its neighbours. */
export function showPeriod(startS, endS) {
  go({ view: "watch", span_s: +Math.max(1, endS - startS).toFixed(3), end_s: +endS.toFixed(3) });
}

/** Take a token out of the address, and out of this entry of the browser's history. */
export function takeToken() {
  const token = parameters().get("token");
  if (token !== null) {
    history.replaceState(null, "", location.pathname + link({ token: null }).replace(/#$/, ""));
  }
  return token;
}
