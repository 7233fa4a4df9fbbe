// A canvas that pans and zooms over a scan's tiles. Positions are in the scan's own pixels.

import { address } from "../js/api.js";

const MAX_ZOOM = 16;
const MAX_TILES = 200;
const CLICK_PX = 4;
const KEY_STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Viewer {
  /** Whether a drag marks a region, instead of moving the scan. */
  marking = false;
  #page = null;
  #tiles = new Map();
  #centre = [0, 0];
  #zoom = 1;
  #drag = null;
  #frame = 0;

  /** `overlay(context, zoom)` draws over the scan; `onClick(point, zoom)`; `onRegion(box)`. */
  constructor(canvas, { overlay, onClick, onRegion }) {
    Object.assign(this, { canvas, overlay, onClick, onRegion });
    new ResizeObserver(() => this.draw()).observe(canvas);
    canvas.addEventListener("pointerdown", (event) => this.#press(event));
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    canvas.addEventListener("pointerup", (event) => this.#release(event));
    canvas.addEventListener("pointercancel", () => this.#endDrag());
    canvas.addEventListener("keydown", (event) => this.#key(event));
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoomBy(2 ** (-event.deltaY / (event.deltaMode ? 6 : 240)), this.#point(event));
    });
  }

  show(page) {
    const isAnother = page.id !== this.#page?.id;
    this.#page = page;
    if (isAnother) this.fit();
    this.draw();
  }

  fit() {
    const { width, height } = this.#page.tiles;
    this.lookAt([width / 2, height / 2], this.#fittingZoom());
  }

  lookAt(centre, zoom) {
    const { width, height } = this.#page.tiles;
    this.#centre = [clamp(centre[0], 0, width), clamp(centre[1], 0, height)];
    this.#zoom = this.#allowed(zoom);
    this.draw();
  }

  zoomBy(factor, fixed = this.#centre) {
    const zoom = this.#allowed(this.#zoom * factor);
    const centre = fixed.map((at, axis) => at + ((this.#centre[axis] - at) * this.#zoom) / zoom);
    this.lookAt(centre, zoom);
  }

  draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#page && this.#paint());
  }

  #allowed(zoom) {
    return clamp(zoom, this.#fittingZoom(), MAX_ZOOM);
  }

  #fittingZoom() {
    const { width, height } = this.#page.tiles;
    return 0.96 * Math.min(this.canvas.clientWidth / width, this.canvas.clientHeight / height);
  }

  #point({ offsetX, offsetY }) {
    const { clientWidth, clientHeight } = this.canvas;
    const fromCentre = [offsetX - clientWidth / 2, offsetY - clientHeight / 2];
    return fromCentre.map((distance, axis) => this.#centre[axis] + distance / this.#zoom);
  }

  #paint() {
    const { canvas } = this;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const context = canvas.getContext("2d");
    const scale = this.#zoom * devicePixelRatio;
    const [x, y] = this.#centre;
    const origin = [canvas.width / 2 - x * scale, canvas.height / 2 - y * scale];
    const coarsest = this.#page.tiles.levels - 1;
    const level = clamp(Math.floor(-Math.log2(scale)), 0, coarsest);
    // The coarsest tile fills in for those that have not come yet.
    for (const each of new Set([coarsest, level])) this.#paintLevel(context, each, scale, origin);
    context.setTransform(scale, 0, 0, scale, ...origin);
    const region = this.#drag?.isMarking && this.#box(this.#drag);
    this.overlay(context, this.#zoom, region);
  }

  #paintLevel(context, level, scale, origin) {
    const { width, height, tile_px } = this.#page.tiles;
    const step = 2 ** level * scale;
    const side = tile_px * step;
    const visible = (axis, length, screen) => {
      const first = Math.max(0, Math.floor(-origin[axis] / side));
      const end = Math.min(
        Math.ceil(length / (tile_px * 2 ** level)),
        Math.ceil((screen - origin[axis]) / side),
      );
      return Array.from({ length: end - first }, (_, i) => first + i);
    };
    for (const row of visible(1, height, this.canvas.height)) {
      for (const column of visible(0, width, this.canvas.width)) {
        const tile = this.#tile(`lab/pages/${this.#page.id}/tiles/${level}/${column}/${row}`);
        if (!tile.complete || !tile.naturalWidth) continue;
        // Whole device pixels leave no seams.
        const [left, top] = [origin[0] + column * side, origin[1] + row * side].map(Math.floor);
        const size = [tile.naturalWidth * step, tile.naturalHeight * step].map(Math.ceil);
        context.drawImage(tile, left, top, ...size);
      }
    }
  }

  /** Return a tile, and forget the one that was used longest ago. */
  #tile(path) {
    let tile = this.#tiles.get(path);
    if (!tile) {
      tile = Object.assign(new Image(), { src: address(path), onload: () => this.draw() });
      tile.onerror = () => this.#tiles.delete(path);
    }
    this.#tiles.delete(path);
    this.#tiles.set(path, tile);
    if (this.#tiles.size > MAX_TILES) this.#tiles.delete(this.#tiles.keys().next().value);
    return tile;
  }

  #press(event) {
    if (event.button) return;
    this.canvas.setPointerCapture(event.pointerId);
    const from = this.#point(event);
    this.#drag = { from, to: from, moved: false, isMarking: this.marking || event.shiftKey };
  }

  #move(event) {
    const drag = this.#drag;
    if (!drag) return;
    drag.to = this.#point(event);
    const shift = drag.from.map((at, axis) => at - drag.to[axis]);
    drag.moved ||= Math.hypot(...shift) * this.#zoom > CLICK_PX;
    if (drag.isMarking) this.draw();
    else if (drag.moved) this.#shift(shift);
  }

  #release(event) {
    const drag = this.#drag;
    this.#endDrag();
    if (!drag) return;
    const box = this.#box(drag);
    if (!drag.moved) this.onClick(this.#point(event), this.#zoom);
    else if (drag.isMarking && box[2] && box[3]) this.onRegion(box);
  }

  #endDrag() {
    this.#drag = null;
    this.draw();
  }

  #box({ from, to }) {
    const { width, height } = this.#page.tiles;
    const range = (axis, length) =>
      [from[axis], to[axis]].map((at) => Math.round(clamp(at, 0, length))).sort((a, b) => a - b);
    const [[left, right], [top, bottom]] = [range(0, width), range(1, height)];
    return [left, top, right - left, bottom - top];
  }

  #shift(by) {
    const centre = this.#centre.map((at, axis) => at + by[axis]);
    this.lookAt(centre, this.#zoom);
  }

  #key(event) {
    const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
    if (event.ctrlKey || event.metaKey || !(factor || KEY_STEPS[event.key])) return;
    event.preventDefault();
    if (factor) this.zoomBy(factor);
    else this.#shift(KEY_STEPS[event.key].map((step) => (100 * step) / this.#zoom));
  }
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
