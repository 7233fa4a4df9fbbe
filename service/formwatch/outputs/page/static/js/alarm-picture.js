// An alarm's dialog: the frame that raised it beside the reference, and what to do.

import { request } from "./api.js";
import { ask } from "./dialogs.js";
import { h, show } from "./dom.js";
import { moment, sentence, unix } from "./format.js";
import { Picture, loadPicture, loadReference } from "./picture.js";
import { ALARMS } from "./words.js";

export async function showAlarmPicture(id, kind, camera, message, time) {
  const [name, advice] = ALARMS[kind];
  const [raised, usual] = [new Picture(), new Picture()];
  ask(`${name} alarm${camera ? ` on ${camera}` : ""}, ${moment(unix(time))}`, [
    h("p", h("b", sentence(message))),
    camera && h("div.pair", raised.figure, usual.figure),
    h("p", advice),
  ]);
  if (!camera) return;

  show(raised.caption, h("h3", "When it was last raised"));
  show(usual.caption, h("h3", "The reference now in force"));
  const reference = await request(`cameras/${camera}/detail`)
    .then(({ model }) => loadReference(camera, model))
    .catch(() => null);
  if (reference) usual.draw(reference, reference);
  else usual.blank("No picture");
  try {
    raised.draw(await loadPicture(`alarms/${id}/picture`), reference);
  } catch (error) {
    raised.blank(sentence(error.message));
  }
}
