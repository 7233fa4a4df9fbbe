// What is drawn over a scan. The colours are fixed, since the paper is the same in every theme.

const SHEET = "#0072b2";
const COUNTED = "#d55e00";
const STRUCK = "#6b7075";
const CHOSEN = "#009e73";
const LEFT_OUT = "#5a646e73";
const RING_PX = 7;
const MAX_LABELS = 300;

/** Return the radius of the ring around a particle, in the scan's pixels. */
export const ringRadius = ({ x, y, outline }, zoom) =>
  RING_PX / zoom + Math.max(...outline.map(([u, v]) => Math.hypot(u - x, v - y)));

export function drawOverlay(context, zoom, page, { particles, chosen, region }) {
  const stroke = (colour, widthPx, path) => {
    Object.assign(context, { strokeStyle: colour, lineWidth: widthPx / zoom });
    context.beginPath();
    path();
    context.stroke();
  };
  const polygon = (points) => {
    for (const [x, y] of points) context.lineTo(x + 0.5, y + 0.5);
    context.closePath();
  };
  const circle = (x, y, radius) => context.arc(x + 0.5, y + 0.5, radius, 0, 2 * Math.PI);

  const { width, height } = page.tiles;
  const frame = [[0, 0], [width, 0], [width, height], [0, height]];
  for (const sheet of page.sheets) {
    for (const ring of [sheet.outline ?? frame, ...(sheet.openings ?? [])]) {
      stroke(sheet.counted === false ? STRUCK : SHEET, 2, () => polygon(ring));
    }
  }
  context.fillStyle = LEFT_OUT;
  for (const box of [...page.left_out, region].filter(Boolean)) context.fillRect(...box);

  const screen = context.getTransform();
  const visible = particles.filter((particle) => {
    const { x, y } = screen.transformPoint({ x: particle.x, y: particle.y });
    const { canvas } = context;
    return Math.abs(x / canvas.width - 0.5) < 1 && Math.abs(y / canvas.height - 0.5) < 1;
  });
  context.font = `${12 / zoom}px sans-serif`;
  for (const particle of visible) {
    const { x, y, counted, number, type } = particle;
    const colour = number === chosen ? CHOSEN : counted ? COUNTED : STRUCK;
    // Full rings around very many particles would hide the paper.
    const isCrowded = visible.length > MAX_LABELS && number !== chosen;
    const radius = ringRadius(particle, isCrowded ? 4 * zoom : zoom);
    stroke(colour, number === chosen ? 3 : 1.5, () => {
      circle(x, y, radius);
      if (!counted) context.lineTo(x + 0.5 - radius, y + 0.5);
    });
    if (zoom >= 1.5) stroke(colour, 1, () => polygon(particle.outline));
    if (zoom >= 0.5 && visible.length <= MAX_LABELS) {
      context.fillStyle = colour;
      context.fillText(`${number} ${type ?? ""}`, x + radius + 4 / zoom, y);
    }
  }
}
