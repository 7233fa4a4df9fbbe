// The views, in the order of their tabs.
//
// A view is a module that exports `view = { name, label, start(section) }`. `start` is called once,
// with the element that the view fills. See `feed` for how it gets its data.

import { view as journal } from "./journal.js";
import { view as labValues } from "./lab-values.js";
import { view as reels } from "./reels.js";
import { view as references } from "./references.js";
import { view as trials } from "./trials.js";
import { view as watch } from "./watch.js";

export const VIEWS = [
  watch,
  reels,
  references,
  trials,
  labValues,
  journal,
];
