// The views, in the order of their tabs.
//
// A view is a module that exports `view = { name, label, start(section) }`. `start` is called once,
// with the element that the view fills. See `feed` for how it gets its data. With `isOffered(live)`,
// it has a tab only where it has something to show.

import { view as commissioning } from "./commissioning.js";
import { view as defects } from "./defects.js";
import { view as journal } from "./journal.js";
import { view as labValues } from "./lab-values.js";
import { view as limits } from "./limits.js";
import { view as process } from "./process.js";
import { view as reels } from "./reels.js";
import { view as references } from "./references.js";
import { view as spectrum } from "./spectrum.js";
import { view as streaks } from "./streaks.js";
import { view as trials } from "./trials.js";
import { view as watch } from "./watch.js";
import { view as web } from "./web.js";

export const VIEWS = [
  watch,
  web,
  streaks,
  defects,
  spectrum,
  process,
  reels,
  references,
  trials,
  labValues,
  limits,
  commissioning,
  journal,
];
