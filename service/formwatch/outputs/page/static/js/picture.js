// Fetching a look-through, and a frame to show it in.

import { request } from "./api.js";
import { h } from "./dom.js";
import { asReference, measured, stretched } from "./stretch.js";

export async function loadPicture(path, options) {
  const bitmap = await createImageBitmap(await request(path, options));
  const { width, height } = bitmap;
  const context = h("canvas", { width, height }).getContext("2d", { willReadFrequently: true });
  context.drawImage(bitmap, 0, 0);
  bitmap.close();
  const { data } = context.getImageData(0, 0, width, height);
  const grey = new Uint8Array(width * height);
  for (let i = 0; i < grey.length; i++) grey[i] = data[4 * i];
  return measured(grey, width, height);
}

/** Return a model's picture, or null if it has none. */
export async function loadReference(camera, model, options) {
  if (!model?.has_picture) return null;
  return asReference(await loadPicture(`cameras/${camera}/models/${model.id}/picture`, options));
}

/** A framed picture with a caption, or words in its place. */
export class Picture {
  constructor(figure = h("figure")) {
    this.figure = figure;
    this.caption = h("figcaption.heading");
    this.canvas = h("canvas", { role: "img", "aria-label": "Look-through", hidden: true });
    this.absence = h("p");
    figure.append(this.caption, h("div.frame", this.canvas, this.absence));
  }

  blank(why) {
    this.canvas.hidden = true;
    this.absence.textContent = why;
  }

  draw(picture, reference) {
    Object.assign(this.canvas, { width: picture.width, height: picture.height, hidden: false });
    this.canvas.getContext("2d").putImageData(stretched(picture, reference), 0, 0);
    this.absence.textContent = "";
  }
}
