// Making a look-through's few per cent of contrast visible.

const MID_GREY = 128;
const DEVIATIONS_TO_BLACK = 4;
const MIN_VARIATION = 0.005;
const USUAL_VARIATION = 0.04;

/** Add to a grey picture its mean, and how the light falls along each axis. */
export function measured(grey, width, height) {
  const [columns, rows] = [new Float64Array(width), new Float64Array(height)];
  for (let y = 0, i = 0; y < height; y++) {
    for (let x = 0; x < width; x++, i++) {
      columns[x] += grey[i];
      rows[y] += grey[i];
    }
  }
  const mean = Math.max(1, rows.reduce((a, b) => a + b) / grey.length);
  return { grey, width, height, mean, across: parabola(columns), down: parabola(rows) };
}

/** Make a picture the standard by which it and others are stretched. */
export function asReference(picture) {
  const squares = departures(picture, picture).reduce((sum, each) => sum + each * each, 0);
  const variation = Math.max(MIN_VARIATION, Math.sqrt(squares / picture.grey.length));
  return { ...picture, variation };
}

/**
 * The reference alone sets the stretch and evens out the light, so that coarser paper looks
 * coarser and a lamp that has moved shows. A dimmer lamp darkens the picture in proportion.
 */
export function stretched(picture, reference) {
  const standard = reference ?? { ...picture, mean: MID_GREY, variation: USUAL_VARIATION };
  const gain = Math.max(1, 1 / (DEVIATIONS_TO_BLACK * standard.variation));
  const centre = (MID_GREY * picture.mean) / standard.mean;
  const shares = departures(picture, standard);
  const image = new ImageData(picture.width, picture.height);
  const data = image.data.fill(255);
  for (let i = 0; i < shares.length; i++) {
    data[4 * i] = data[4 * i + 1] = data[4 * i + 2] = centre * (1 + gain * shares[i]);
  }
  return image;
}

/** Return each pixel's departure from the light, as a share of it. */
function departures({ grey, width, height, mean }, { across, down }) {
  const columns = Float32Array.from({ length: width }, (_, x) => 1 / across(place(x, width)));
  const shares = new Float32Array(grey.length);
  for (let y = 0, i = 0; y < height; y++) {
    const row = 1 / (mean * down(place(y, height)));
    for (let x = 0; x < width; x++, i++) shares[i] = grey[i] * row * columns[x] - 1;
  }
  return shares;
}

const place = (i, count) => (2 * i + 1) / count - 1;

/** Fit a parabola of mean one over −1 to 1, by projection on Legendre's polynomials. */
function parabola(sums) {
  const total = sums.reduce((a, b) => a + b) || 1;
  const moment = (f) =>
    sums.reduce((sum, each, i) => sum + each * f(place(i, sums.length)), 0) / total;
  const bowl = (u) => 1.5 * u * u - 0.5;
  const [tilt, curve] = [3 * moment((u) => u), 5 * moment(bowl)];
  return (u) => Math.max(0.2, 1 + tilt * u + curve * bowl(u));
}
