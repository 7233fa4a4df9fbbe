// Setting up a camera: its picture as it is, its light and focus, and the pixel size from a ruler.

import { request } from "./api.js";
import { facts, readouts } from "./declared.js";
import { field } from "./dialogs.js";
import { button, h, panel, show } from "./dom.js";
import { feed, waiting } from "./feed.js";
import { UNKNOWN, brief, fixed, percent, signedPercent } from "./format.js";
import { cameraName, live, onLive } from "./live.js";

export const view = { name: "commissioning", label: "Commissioning", start };

const PAUSE_S = 0.3;
const TIMEOUT_S = 2;
const MIN_RULER_PIXELS = 50;

function start(section) {
  const canvas = h("canvas", {
    role: "img",
    "aria-label": "The camera’s picture",
    onclick: addMark,
  });
  const [absence, values, result] = [h("p"), h("div"), h("div.listing", { id: "pixel-size" })];
  const distance = h("input", {
    type: "number",
    min: 0,
    step: "any",
    value: 100,
    oninput: describe,
  });
  section.append(
    panel("", h("div.camera", canvas, absence)),
    h(
      "div.stack",
      panel(
        "",
        h("h3", "Light and focus"),
        values,
        h("p.quiet", "Set the brightness to 30–75%, then focus for the highest sharpness."),
        button("Reset the highest", () => (sharpest = null)),
      ),
      panel(
        "",
        h("h3", "Pixel size"),
        h(
          "p.quiet",
          "Hold a ruler in the plane of the web, and click two of its marks, far apart. The first click holds the picture.",
        ),
        field("Distance, mm", distance),
        result,
      ),
    ),
  );
  /** The ruler's marks, as shares of the picture's width and height. */
  let marks = [];
  let [picture, sharpest, camera] = [null, null, null];

  function addMark({ offsetX, offsetY }) {
    // The canvas keeps its proportions inside its box, from the top left corner.
    const scale = Math.min(canvas.clientWidth / canvas.width, canvas.clientHeight / canvas.height);
    const mark = [offsetX / scale / canvas.width, offsetY / scale / canvas.height];
    if (Math.max(...mark) <= 1) marks = marks.length === 1 ? [...marks, mark] : [mark];
    describe();
  }

  function describe() {
    canvas.hidden = !picture;
    if (picture) drawRuler(canvas, picture.bitmap, marks);
    const release = () => {
      marks = [];
      describe();
    };
    show(
      result,
      marks.length === 2 && pixelSize(marks, picture.size, distance.valueAsNumber),
      marks.length > 0 && [
        h("p.problem", "The picture is held. It is not live."),
        button("Back to live", release),
      ],
    );
  }

  async function load(camera, signal) {
    if (marks.length) return undefined;
    const blob = await request(`cameras/${camera}/picture`, { signal, timeoutS: TIMEOUT_S });
    return { bitmap: await createImageBitmap(blob), size: live.detail.frame_size };
  }

  function draw(heard, error) {
    if (heard && marks.length) return;
    picture?.bitmap.close();
    [picture, marks] = [heard?.size ? heard : null, []];
    show(absence, !picture && waiting(error));
    describe();
  }
  feed("commissioning", load, draw, () => PAUSE_S);

  addEventListener("hashchange", () => draw(null, null));
  onLive(({ detail, lost }) => {
    if (lost || document.hidden) draw(null, { message: "the page is not live" });
    if (!detail) return;
    const { reading, frame_size: size, pixel_size_mm: configured } = detail;
    if (camera !== cameraName()) [camera, sharpest] = [cameraName(), null];
    if (reading.sharpness > sharpest) sharpest = reading.sharpness;
    show(
      values,
      facts([["Brightness", percent(reading.brightness)]]),
      readouts(reading, ["sharpness"]),
      facts([
        ["Highest sharpness", brief(sharpest)],
        ["Frame, pixels", size?.join(" × ") ?? UNKNOWN],
        ["Configured pixel, mm", configured ?? UNKNOWN],
      ]),
    );
  });
}

function drawRuler(canvas, bitmap, marks) {
  const { width, height } = bitmap;
  const context = Object.assign(canvas, { width, height }).getContext("2d");
  context.drawImage(bitmap, 0, 0);
  const points = marks.map(([x, y]) => [x * width, y * height]);
  const path = new Path2D(points.length ? `M${points.join("L")}` : "");
  for (const [x, y] of points) path.addPath(new Path2D(`M${x - 8},${y}h16M${x},${y - 8}v16`));
  for (const [strokeStyle, lineWidth] of [
    ["white", 3],
    ["black", 1],
  ]) {
    Object.assign(context, { strokeStyle, lineWidth }).stroke(path);
  }
}

/** The picture may be scaled down, so the distance is taken in the pixels of the frame. */
function pixelSize([a, b], size, distanceMm) {
  const pixels = Math.hypot(...size.map((side, axis) => side * (a[axis] - b[axis])));
  if (!(distanceMm > 0)) return h("p", "Enter the distance between the two marks.");
  if (pixels < MIN_RULER_PIXELS) return h("p", "The marks are too close together.");
  const [measured, configured] = [distanceMm / pixels, live.detail.pixel_size_mm];
  const difference =
    configured && `, ${signedPercent(measured / configured - 1)} from the configured size`;
  return [
    h(
      "p",
      `${fixed(pixels, 0)} pixels`,
      difference,
      ". Put this in the camera’s table, and restart the service:",
    ),
    h("code", `pixel_size_mm = ${+measured.toPrecision(4)}`),
  ];
}
