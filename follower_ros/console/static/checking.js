// Making sure of a name: an object's latest sighting, the things that may be it, and a fresh look.

import { call, change, complain } from "./api.js";
import { dialog, objectExists } from "./dialogs.js";
import { h, keyed, lastSeen, percent, picture, titleOf, whereIs } from "./dom.js";
import { means, settle } from "./input.js";

/** "That is not it", with one tap. `encounterId()` is asked at the tap, since a thing in view gets new ones. */
export function rejectButton(object, encounterId, after = () => {}) {
  const sentence = `That is not ${titleOf(object)}`;
  const onclick = async () => (await change("reject", { object: object.id, encounter_id: encounterId() })) && after();
  const button = h("button.small.reject", { onclick, title: sentence, "aria-label": sentence }, "Not it");
  settle(button);
  return button;
}

/** Fill `grid` from the reply of `find`. */
export function showSightings(grid, object) {
  const { sighting, candidates } = object;
  const latest = sighting ? [{ ...object, encounter_id: sighting.encounter_id }] : [];
  const things = [...latest, ...candidates];
  means(grid, things.map((thing) => thing.sighting.track || thing.encounter_id).join());
  keyed(grid, things, (thing) => [thing.encounter_id, thing.object_id, object.id, object.name], (thing) => h("div.tile", {},
    picture(thing.encounter_id), h("b"), h("span.muted"), h("span.muted"),
    h("div.row", {},
      thing.object_id && h("button.small", { onclick: () => change("merge", { object: thing.object_id, into: object.id }) }, "It is"),
      rejectButton(object, () => thing.encounter_id))));
  things.forEach((thing, place) => {
    const texts = [thing.score ? `Maybe, ${percent(thing.score)}` : "Latest sighting", lastSeen(thing), thing.place ? whereIs(thing) : ""];
    texts.forEach((text, line) => (grid.children[place].children[line + 1].textContent = text));
  });
}

/** A button that has the camera take a look, and hands the reply to `show`. */
export function lookButton(text, look, show) {
  const button = h("button", { onclick }, text);
  async function onclick() {
    Object.assign(button, { disabled: true, textContent: "Looking…" });
    const reply = await look().catch(complain);
    Object.assign(button, { disabled: false, textContent: text });
    if (reply) show(reply);
  }
  return button;
}

export function verifyButton(object) {
  return lookButton("Verify", () => call("verify", { object: object.id }), (reply) => {
    const seen = reply.sighting?.encounter_id;
    dialog("dialog.verdict", reply.message, (finish) => h("div", {}, seen && [
      picture(seen),
      h("div.heading", {}, h("span.muted", {}, `${percent(reply.confidence)} likely`), reply.verdict !== "no" && rejectButton(object, () => seen, finish)),
    ]), objectExists(object.id));
  });
}
