// Look-through pictures, with their few per cent of contrast stretched for the eye.

import { request } from "./api.js";
import { h } from "./dom.js";

const MID_GREY = 128;
const DEVIATIONS_TO_BLACK = 4;
const WITH_NO_REFERENCE = { mean: MID_GREY, variation: 0.05 };

/** Give the pixels, their mean and their coefficient of variation. */
export async function loadPicture(path, options) {
  const bitmap = await createImageBitmap(await request(path, options));
  const { width, height } = bitmap;
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  context.drawImage(bitmap, 0, 0);
  bitmap.close();
  const { data } = context.getImageData(0, 0, width, height);
  const grey = new Uint8Array(width * height);
  let [sum, squares] = [0, 0];
  for (let i = 0; i < grey.length; i++) {
    const level = (grey[i] = data[4 * i]);
    sum += level;
    squares += level * level;
  }
  const mean = Math.max(1, sum / grey.length);
  const variation = Math.sqrt(Math.max(0, squares / grey.length - mean ** 2)) / mean;
  return { grey, width, height, mean, variation };
}

/** Give a model's picture, or null if it has none. */
export const loadReference = async (camera, model, options) =>
  model?.has_picture ? loadPicture(`cameras/${camera}/models/${model.id}/picture`, options) : null;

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

  /**
   * The reference alone sets the stretch, so coarser paper looks coarser. It is made about the
   * picture's own mean, so a dimmer lamp darkens the picture without blacking it out.
   */
  draw({ grey, width, height, mean }, reference) {
    const usual = reference ?? WITH_NO_REFERENCE;
    const gain = Math.max(1, 1 / (DEVIATIONS_TO_BLACK * Math.max(usual.variation, 0.005)));
    const centre = (MID_GREY * mean) / usual.mean;
    const shades = Uint8ClampedArray.from(
      { length: 256 },
      (_, level) => centre * (1 + gain * (level / mean - 1)),
    );
    const image = new ImageData(width, height);
    const { data } = image;
    data.fill(255);
    for (let i = 0; i < grey.length; i++) {
      data[4 * i] = data[4 * i + 1] = data[4 * i + 2] = shades[grey[i]];
    }
    Object.assign(this.canvas, { width, height, hidden: false });
    this.canvas.getContext("2d").putImageData(image, 0, 0);
    this.absence.textContent = "";
  }
}
