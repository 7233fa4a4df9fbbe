// An alarm's dialog: the frame that raised it beside the reference, and what to do.

import { request } from "./api.js";
import { causes } from "./causes.js";
import { ALARM_KINDS } from "./declared.js";
import { ask } from "./dialogs.js";
import { h, show } from "./dom.js";
import { moment, sentence, unix } from "./format.js";
import { hasProcessVariables } from "./live.js";
import { Picture, loadPicture, loadReference } from "./picture.js";

export function showAlarmDialog({ id, kind, camera, since, message, first_message: first }) {
  const { label, advice, out_of_limits: isOfFormation } = ALARM_KINDS[kind];
  const hasGrown = first && first !== message;
  ask(`${label} alarm${camera ? ` on ${camera}` : ""}, ${moment(unix(since))}`, [
    h("p", hasGrown && "At its worst: ", h("b", hasGrown ? `${message}.` : sentence(message))),
    hasGrown && h("p", `When it was raised: ${first}.`),
    h("p", advice),
    isOfFormation &&
      hasProcessVariables() && [h("h3", "What moved with it"), causes(`alarms/${id}/causes`)],
    camera && pictures(id, camera),
  ]);
}

function pictures(id, camera) {
  const [raised, usual] = [new Picture(), new Picture()];
  show(raised.caption, h("h3", "When it was raised"));
  show(usual.caption, h("h3", "The reference now in force"));
  request(`cameras/${camera}/detail`)
    .then(({ model }) => loadReference(camera, model))
    .catch(() => null)
    .then(async (reference) => {
      if (reference) usual.draw(reference, reference);
      else usual.blank("No picture");
      raised.draw(await loadPicture(`alarms/${id}/picture`), reference);
    })
    .catch((error) => raised.blank(sentence(error.message)));
  return h("div.pair", raised.figure, usual.figure);
}
