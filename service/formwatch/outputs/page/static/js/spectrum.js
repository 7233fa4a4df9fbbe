// Periodic variation along MD, and the wire mark.

import { request } from "./api.js";
import { readouts } from "./declared.js";
import { button, h, panel, show, table } from "./dom.js";
import { feed, waiting } from "./feed.js";
import { brief, fixed, sentence } from "./format.js";
import { onLive, runs } from "./live.js";
import { Plot } from "./plot.js";
import { line } from "./plotting.js";
import { rem } from "./theme.js";
import { showTrends } from "./trend-list.js";

export const view = { name: "spectrum", label: "Spectrum", isOffered: runs("spectrum"), start };

const WIRE_MARK = ["wire_mark_pitch_mm", "wire_mark_angle_deg", "wire_mark_percent"];
const MAX_LABELS = 6;

const length = (mm) => (mm >= 1000 ? `${brief(mm / 1000)} m` : `${brief(mm)} mm`);

const source = ({ element, harmonic }) =>
  element && `${element}${harmonic > 1 ? ` × ${harmonic}` : ""}`;

function wavelength({ wavelength_mm, candidates_mm }) {
  if (wavelength_mm !== null) return length(wavelength_mm);
  return candidates_mm.length ? `one of ${candidates_mm.map(length).join(", ")}` : "not resolved";
}

const COLUMNS = [
  ["Wavelength", wavelength, "text"],
  ["Frequency, Hz", ({ frequency_hz }) => brief(frequency_hz), "number"],
  ["Amplitude, %", ({ amplitude_percent }) => h("b", fixed(amplitude_percent, 2)), "number"],
  ["Limit, %", ({ limit_percent }) => fixed(limit_percent, 2), "number"],
  ["Kind", ({ kind }) => kind],
  ["Matches", source, "text"],
];

function start(section) {
  const plot = new Plot({
    series: [line("faint", 1.5, { dash: [4, 4] }), line("trend", 2)],
    isLogarithmic: true,
  });
  const [heading, peaks, wire] = [h("div.heading"), panel(), panel()];
  section.append(panel("whole", heading, plot.element), peaks, wire);

  function draw(spectrum, error) {
    const note = spectrum?.note
      ? sentence(spectrum.note)
      : "The dashed line is the weakest peak that would be found.";
    show(heading, h("h3", "Spectrum along MD"), h("span.quiet.wide", spectrum && note));
    const found = spectrum ? [...spectrum.peaks, ...spectrum.unresolved] : [];
    show(peaks, h("h3", "Peaks"), table(COLUMNS, found, spectrum ? "None." : "Not known."));
    if (spectrum?.wavelength_mm.length) drawSpectrum(plot, spectrum);
    else plot.blank(spectrum ? "Not known yet." : waiting(error));
  }
  feed(
    "spectrum",
    (camera, signal) => request(`cameras/${camera}/spectrum`, { signal }),
    draw,
    () => 2,
  );

  onLive(({ detail, lost }) => {
    if (lost) draw(null, { message: "the page is not live" });
    if (!detail) return;
    const note = detail.wire_mark?.note;
    show(
      wire,
      h(
        "div.heading",
        h("h3.wide", "Wire mark"),
        button("Trend", () => showTrends(WIRE_MARK)),
      ),
      readouts(detail.reading, WIRE_MARK),
      note && h("p.quiet", sentence(note)),
    );
  });
}

function drawSpectrum(
  plot,
  { wavelength_mm: lengths, amplitude_percent, detection_limit_percent, peaks },
) {
  const order = [...lengths.keys()].sort((a, b) => lengths[a] - lengths[b]);
  const curves = [lengths, detection_limit_percent, amplitude_percent].map((curve) =>
    order.map((i) => curve[i]),
  );
  const high = Math.max(0.5, ...amplitude_percent, ...peaks.map((peak) => peak.amplitude_percent));
  const range = [curves[0][0], curves[0].at(-1)];

  function paint(context, toX, toY) {
    for (const peak of peaks.slice(0, MAX_LABELS)) {
      const x = toX(peak.wavelength_mm);
      context.textAlign = x > 0.8 * toX(range[1]) ? "right" : "left";
      const label = [source(peak), length(peak.wavelength_mm)].filter(Boolean).join(", ");
      context.fillText(label, x, toY(peak.amplitude_percent) - rem(0.4 * devicePixelRatio));
    }
  }
  const y = { label: "Amplitude, %", range: [0, 1.2 * high] };
  plot.draw({ x: { label: "Wavelength, mm", range }, y, curves, paint });
}
