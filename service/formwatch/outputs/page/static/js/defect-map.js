// The defect map: CD position against the metre of the reel.

import { h } from "./dom.js";
import { unix, words } from "./format.js";
import { cdAxis, webRange } from "./plot.js";
import { colour, font } from "./theme.js";

export const MAX_MAPPED = 10_000;

const SIGNS = { hole: "●", light_spot: "○", dark_spot: "✕" };

export const defectName = (kind) => `${SIGNS[kind]} ${words(kind)}`;

export const defectKey = () =>
  h(
    "p.heading.quiet",
    Object.keys(SIGNS).map((kind) => h("span", defectName(kind))),
    h("span", "The cameras see only the shaded part."),
  );

/** `cameras` are rows of `GET /profile`. Where the metres are not known, the time is used. */
export function drawDefectMap(plot, defects, cameras, { startS, endS, lengthM }) {
  const hasMetres = lengthM > 0 && defects.every(({ reel_m }) => reel_m !== null);
  const along = (defect) => (hasMetres ? defect.reel_m : unix(defect.time));
  const y = hasMetres
    ? { label: "Metre of the reel", range: [0, Math.max(lengthM, ...defects.map(along))] }
    : { label: "Time", range: [startS, endS], isTime: true };
  const x = cdAxis(
    webRange([...cameras, ...defects.map(({ cd_mm }) => ({ cd_position_mm: cd_mm }))]),
  );
  if (defects.length === MAX_MAPPED) x.label += ` (only the newest ${MAX_MAPPED} defects)`;

  function paint(context, toX, toY) {
    context.fillStyle = colour("blind");
    for (const { cd_position_mm: left, cd_width_mm: width } of cameras) {
      context.fillRect(toX(left), 0, toX(left + width) - toX(left), context.canvas.height);
    }
    const style = {
      font: font(1.1 * devicePixelRatio),
      textAlign: "center",
      textBaseline: "middle",
    };
    Object.assign(context, style, { fillStyle: colour("ink") });
    for (const defect of defects) {
      context.fillText(SIGNS[defect.kind], toX(defect.cd_mm), toY(along(defect)));
    }
  }
  plot.draw({ x, y, paint });
}
