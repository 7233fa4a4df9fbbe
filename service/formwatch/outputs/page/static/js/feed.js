// Polling for one view of one camera, only while someone can see it. A null view is every view.

import { cameraName, live, onLive } from "./live.js";
import { poll } from "./poll.js";
import { route } from "./route.js";

/**
 * Keep `draw(result, error)` supplied from `load(camera, signal)`. It is given null for both when
 * the camera changes, so that one camera's data never stands under another's name.
 * It asks again after every write, and when the function returned is called.
 */
export function feed(view, load, draw, pauseS) {
  const isSeen = () =>
    !document.hidden && [null, route().view].includes(view) && live.detail && !live.lost;
  const again = poll(
    async (signal) => (isSeen() ? load(cameraName(), signal) : undefined),
    (result, error) => result !== undefined && isSeen() && draw(result, error),
    pauseS,
  );
  addEventListener("written", again);
  let camera, situation;
  onLive(() => {
    if (camera !== cameraName()) draw(null, null);
    camera = cameraName();
    const now = [camera, Boolean(isSeen()), location.hash].join();
    if (now !== situation) again();
    situation = now;
  });
  return again;
}

/** Return why a view has nothing to show. */
export const waiting = (error) => (error ? `Not known: ${error.message}.` : "Loading…");
