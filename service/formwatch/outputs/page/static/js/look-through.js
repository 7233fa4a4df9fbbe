// The live picture beside the reference's.

import { h, show } from "./dom.js";
import { percent } from "./format.js";
import { cameraName, live, onLive } from "./live.js";
import { Picture, loadPicture, loadReference } from "./picture.js";
import { link, route } from "./route.js";
import { feed } from "./feed.js";

const PAUSE_S = 0.4;
const TIMEOUT_S = 2;

export function startLookThrough(panel) {
  const now = new Picture(h("figure", { id: "live" }));
  const then = new Picture(h("figure", { id: "reference" }));
  panel.append(now.figure, then.figure);
  let reference = {};

  async function load(camera, signal) {
    const { model } = live.detail;
    const key = [camera, model?.id, model?.created].join();
    if (key !== reference.key) {
      then.blank("");
      reference = { key, picture: await loadReference(camera, model, { signal }) };
      if (reference.picture) then.draw(reference.picture, reference.picture);
      else then.blank(model ? "This reference has no picture" : "No reference for this grade");
    }
    return loadPicture(`cameras/${camera}/picture`, { signal, timeoutS: TIMEOUT_S });
  }

  function draw(picture, error) {
    if (picture && live.detail.reading.state !== "stalled") now.draw(picture, reference.picture);
    else now.blank(picture || error ? "No picture" : "");
  }

  feed("watch", load, draw, () => PAUSE_S);

  // Nothing is fetched unseen, so the picture would be an old one on coming back.
  const blankIfUnseen = () => (document.hidden || route().view !== "watch") && now.blank("");
  addEventListener("hashchange", blankIfUnseen);
  document.addEventListener("visibilitychange", blankIfUnseen);

  onLive(({ lost, detail }) => {
    if (lost) now.blank("No picture");
    if (reference.key && !reference.key.startsWith(`${cameraName()},`)) {
      reference = {};
      then.blank("");
    }
    const { reading, model } = detail ?? {};
    show(now.caption, h("h3", "Live"), h("span.quiet", `light ${percent(reading?.brightness)}`));
    const version = model ? `version ${model.version}` : "learn one";
    show(
      then.caption,
      h("h3", "Reference"),
      h("a", { href: link({ view: "references" }) }, version),
    );
  });
}
