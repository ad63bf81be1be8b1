// The latest encounters, each beside the object that it was taken for: why, and a way to mend it.

import { find, refresher } from "./api.js";
import { rejectButton } from "./checking.js";
import { $, h, keyed, nameOf, percent, picture, shown } from "./dom.js";
import { moveEncounter, openObject } from "./object.js";

const SHOWN = 4;
let latest = [];

// Names are looked up afresh, because an object may be renamed, merged or forgotten by now.
const refresh = refresher(30, async () => {
  const rows = await Promise.all(latest.map(async (r) => ({ ...r, object: await find(r.object_id) })));
  const kept = rows.filter((row) => row.object);
  const key = ({ encounter_id, revision, object }) => [encounter_id, revision, object.id, object.name, object.suggestion, object.shown_encounter_id];
  keyed($("recent-list"), kept, key, card);
  $("recent-empty").hidden = kept.length > 0;
});

export function updateRecent({ recognitions }, version) {
  latest = recognitions.filter((r) => r.status !== "ignored").slice(0, SHOWN);
  if (shown($("recent"))) return refresh(version, latest.map((r) => [r.encounter_id, r.revision]));
  $("recent-list").replaceChildren();
  refresh.reset();
}

function reason({ status, decided_by, confidence }) {
  if (decided_by === "operator") return "an operator said so";
  if (status === "asking") return "a guess; asking you";
  return `${status}${confidence === null ? "" : `, ${percent(confidence)} sure`}`;
}

function card(row) {
  const { encounter_id, object, distance } = row;
  const other = object.shown_encounter_id !== encounter_id;
  return h("div.card.seen", { title: distance === null ? "" : `Distance to the closest encounter: ${distance.toPrecision(3)}` },
    h("div.pair", {}, picture(encounter_id), other && h("span.muted", {}, "→"), other && picture(object.shown_encounter_id)),
    h("div.what", {},
      h("button.plain", { onclick: () => openObject(object) }, nameOf(object)),
      h("span.muted", {}, reason(row)),
      h("div.row", {},
        object.name && other && rejectButton(object, () => encounter_id),
        h("button.plain.link", { onclick: () => moveEncounter(encounter_id, object.id) }, "Wrong?"))));
}
