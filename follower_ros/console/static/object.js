// One object, with every correction that can be made to it.

import { call, change, refresher } from "./api.js";
import { showSightings, verifyButton } from "./checking.js";
import { askText, dialog, forget, objectExists } from "./dialogs.js";
import { empty, fill, h, keyed, lastSeen, nameOf, percent, picture, shortId, times, titleOf, when, whereIs } from "./dom.js";
import { chooseObject } from "./gallery.js";
import { means } from "./input.js";
import { locateButton } from "./locating.js";
import { leaveObject, route } from "./route.js";
import { acceptButton } from "./suggestion.js";

let refreshOpenObject = null;
let openId;

export const updateObject = (version) => refreshOpenObject?.(version);

/** Show the object that the address names, and no other. */
export function followAddress() {
  const id = route().object;
  if (id === openId) return;
  [openId, refreshOpenObject] = [id, null];
  for (const element of document.querySelectorAll("dialog[open]")) element.close();
  if (id) showObject(id);
}

export async function moveEncounter(encounterId, objectId) {
  const object = await chooseObject("What does this show?", { without: objectId, encounterId, orNew: true });
  if (object !== undefined) await change("reassign", { encounter_id: encounterId, object });
}

async function showObject(id) {
  const title = h("span");
  await dialog("dialog.wide", title, (finish) => {
    const summary = h("div");
    const encounters = h("div.grid");
    const seen = h("div.grid.sightings");
    const sightings = h("div", { hidden: true }, h("h3", {}, "Is this it?"), h("p.muted", {}, "Its latest sighting, and other things that may be it."), seen);
    let leaves = [];
    const refreshClasses = refresher(30, async () => {
      leaves = (await call("get_classes", { with_history: false })).classes.filter((c) => c.leaf);
    });
    const refresh = refresher(3, async () => {
      const detail = await call("get_object", { object: id }).catch((error) => {
        if (error.status === 404) finish();
        else fill(summary, empty("Cannot show this object", error.message));
        throw error;
      });
      const { object } = detail;
      const leaf = leaves.find((c) => c.object_ids.includes(object.id));
      fill(title, nameOf(object));
      means(summary, `${object.id} ${object.ignored} ${object.suggestion}`);
      keyed(summary, [object], (o) => [o.id, o.name, o.suggestion, o.ignored, o.shown_encounter_id], () => about(object, () => leaves, finish));
      fill(summary.querySelector("dl"), facts(object, leaf, detail.places).flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
      keyed(encounters, detail.encounters, (e) => [e, object.id], (e) => encounterTile(e, object));
      if (object.name) showSightings(seen, await call("find", { object: id, brief: false }));
      sightings.hidden = !object.name || !seen.children.length;
    });
    // The two nodes are asked apart, so that a stopped restructuring node holds up no correction.
    refreshOpenObject = (version) => {
      refreshClasses(version);
      refresh(version, leaves.find((c) => c.object_ids.includes(id))?.name);
    };
    refreshOpenObject();
    return h("div", {}, summary, sightings,
      h("h3", {}, "Encounters"), h("p.muted", {}, "Does one show something else? Move it, and the robot learns from that."),
      encounters);
  });
  if (openId !== id) return;
  [openId, refreshOpenObject] = [undefined, null];
  leaveObject();
}

function facts(object, leaf, stays) {
  const { sighting, approach } = object;
  return [
    ["Class", leaf ? h("bdi", {}, leaf.name) : "–"],
    ["Met", times(object.times_seen) + (object.ignored ? ", and ignored" : "")],
    ["Camera", lastSeen(object) + (sighting ? ` (${sighting.source}, ${when(sighting.stamp)})` : "")],
    ...(object.place ? [["Place", whereIs(object)]] : []),
    ...(approach ? [["Drive to", `(${approach.x.toFixed(2)}, ${approach.y.toFixed(2)}) m, facing ${Math.round(approach.yaw * 180 / Math.PI)}°`]] : []),
    ...stays.slice(0, -1).reverse().map((stay) => ["Earlier", `${whereIs(stay)}, ${when(stay.first_seen)} to ${when(stay.last_seen)}`]),
    ["Id", shortId(object.id)],
  ];
}

function about(object, leaves, finish) {
  const { id } = object;
  const exists = objectExists(id);
  const merge = async () => {
    const into = await chooseObject(`Which is the same as ${titleOf(object)}?`, { without: id, encounterId: object.shown_encounter_id });
    if (into) await change("merge", { object: id, into });
  };
  const rename = () => askText("Name this object", { value: object.name, exists }, (name) => change("rename", { object: id, name }));
  const assign = () => askText("Put it in a class", { label: "Class", choices: leaves().map((c) => c.name), exists },
    (name) => change("assign_class", { object: id, class_name: name }));
  return h("div.about", {},
    picture(object.shown_encounter_id),
    h("dl"),
    h("div.row.wrap", {},
      h("button.primary", { onclick: rename }, object.name ? "Rename" : "Name it"),
      acceptButton(object),
      object.name && verifyButton(object),
      locateButton(object),
      h("button", { onclick: merge }, "Merge into…"),
      h("button", { onclick: assign }, "Set class"),
      h("button", { onclick: () => change("ignore", { object: id, restore: object.ignored }) }, object.ignored ? "Stop ignoring" : "Ignore"),
      h("button.danger", { onclick: async () => (await forget(id)) && finish() }, "Forget")));
}

function encounterTile(encounter, object) {
  const sure = encounter.confidence === null ? "by the robot" : `robot, ${percent(encounter.confidence)} sure`;
  const why = encounter.taught ? "taught" : encounter.decided_by === "operator" ? "by an operator" : sure;
  const views = () => dialog("dialog.wide", encounter.source === "photos" ? "From photos" : `Seen ${when(encounter.stamp)} by ${encounter.source}`, () =>
    h("div.grid.large", {}, Array.from({ length: encounter.views }, (_, view) => picture(encounter.id, view))), objectExists(object.id));
  return h("div.tile", {},
    h("button.plain", { onclick: views, "aria-label": "Show every view" }, picture(encounter.id)),
    h("span", {}, when(encounter.stamp)),
    h("span.muted", {}, why),
    h("button.small", { onclick: () => moveEncounter(encounter.id, object.id) }, "Move…"));
}
