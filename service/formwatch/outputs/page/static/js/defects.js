// Holes and spots: their rates, the newest with their pictures, and the map of the present reel.

import { address, downloads, request } from "./api.js";
import { readouts } from "./declared.js";
import { MAX_MAPPED, defectKey, defectName, drawDefectMap } from "./defect-map.js";
import { ask } from "./dialogs.js";
import { button, h, panel, show, table } from "./dom.js";
import { feed, waiting } from "./feed.js";
import { brief, fixed, iso, moment, momentNear, unix, words } from "./format.js";
import { cameraName, live, onLive, runs } from "./live.js";
import { Pager } from "./pager.js";
import { Plot } from "./plot.js";

export const view = { name: "defects", label: "Defects", isOffered: runs("defects"), start };

const VALUES = [
  "holes_per_min",
  "light_spots_per_min",
  "dark_spots_per_min",
  "largest_hole_mm2",
  "web_in_view_percent",
  "defect_min_contrast_percent",
];
const WITHOUT_REEL_S = 3600;

const area = ({ area_mm2, partial }) => `${partial ? "over " : ""}${brief(area_mm2)}`;

const COLUMNS = [
  ["", thumbnail],
  ["Time", ({ time }) => momentNear(unix(time), live.timeS)],
  ["Kind", ({ kind }) => defectName(kind)],
  ["Area, mm²", area, "number"],
  ["CD, mm", ({ cd_mm }) => fixed(cd_mm, 0), "number"],
  ["Reel", ({ reel }) => reel],
  ["Metre", ({ reel_m }) => fixed(reel_m, 0), "number"],
];

const image = ({ id, kind }) =>
  h("img", { src: address(`defects/${id}/picture`), alt: words(kind), loading: "lazy" });

function thumbnail(defect) {
  const { kind, time, md_size_mm: md, cd_size_mm: cd, contrast_percent: contrast } = defect;
  const size = `${area(defect)} mm²; ${brief(md)} mm along MD and ${brief(cd)} mm along CD`;
  const open = () =>
    ask(`${words(kind)}, ${moment(unix(time))}`, [
      h("p", `Area ${size}. Contrast ${fixed(contrast, 0)}%.`),
      image(defect),
    ]);
  return defect.picture && button(image(defect), open, { class: "thumbnail" });
}

function start(section) {
  const [values, list, mapTitle, map] = [panel("whole"), panel(), h("h3"), new Plot()];
  section.classList.add("halves");
  section.append(values, list, panel("", mapTitle, map.element, defectKey()));
  onLive(
    ({ detail }) =>
      detail?.analyzers.includes("defects") && show(values, readouts(detail.reading, VALUES)),
  );

  async function load(camera, signal) {
    const get = (path, query) => request(path, { query, signal });
    const listed = await get("defects", { camera, ...pager.query });
    const [newest] = await get("reels", { camera, limit: 1 });
    const reel = newest?.closed === false ? newest : null;
    const startS = reel ? unix(reel.start) : live.timeS - WITHOUT_REEL_S;
    const mapped = await get("defects", { start: iso(startS), limit: MAX_MAPPED });
    return { listed, reel, startS, mapped, cameras: await get("profile") };
  }
  const pager = new Pager(
    50,
    ({ time }) => time,
    feed("defects", load, draw, () => 3),
  );

  function draw(heard, error) {
    const [camera, { listed, reel, startS, mapped, cameras }] = [cameraName(), heard ?? {}];
    show(
      list,
      h(
        "div.heading",
        h("h3.wide", `Defects on ${camera}`),
        pager.buttons(listed),
        downloads("defects", { camera, limit: 10_000 }, `${camera}-defects`),
      ),
      table(COLUMNS, pager.shown(listed), heard ? "None is stored." : waiting(error), ({ id }) => ({
        "data-key": id,
      })),
    );
    show(mapTitle, `Map of ${reel ? `reel ${reel.reel}` : "the last hour"}, all cameras`);
    if (!heard) return map.blank(waiting(error));
    drawDefectMap(map, mapped, cameras, { startS, endS: live.timeS, lengthM: reel?.length_m });
  }
}
