// The things that were seen last, each beside the object that it was taken for: why, and a way to mend it.

import { details, refresher, request } from "./api.js";
import { rejectButton } from "./checking.js";
import { $, h, keyed, nameOf, percent, picture, shown } from "./dom.js";
import { settle } from "./input.js";
import { moveEncounter } from "./object.js";
import { openObject } from "./route.js";

const SHOWN = 12;
let latest = [];
let slots = [];

// All is looked up afresh, because an object may be renamed, merged or forgotten by now, and a lesson undone.
const refresh = refresher(30, async () => {
  const ids = [...new Set(latest.map((r) => r.object_id))].slice(0, SHOWN);
  const rows = await Promise.all(ids.map(async (id) => rowOf(await details(id), latest.filter((r) => r.object_id === id))));
  slots = inSlots(new Map(rows.filter(Boolean).reverse().map((row) => [row.object.id, row])));
  const key = (row, place) => (row ? [row.encounter_id, reason(row), row.object.id, row.object.name, row.object.suggestion, row.object.shown_encounter_id] : place);
  keyed($("recent-list"), slots.map((row, place) => [row, place]), (slot) => key(...slot), ([row]) => (row ? card(row) : h("div.gap")));
  $("recent-empty").hidden = slots.length > 0;
});

export function updateRecent({ recognitions }, version) {
  latest = recognitions.filter((r) => r.status !== "ignored");
  if (shown($("recent"))) return refresh(version, latest.map((r) => [r.encounter_id, r.revision]));
  slots = [];
  $("recent-list").replaceChildren();
  refresh.reset();
}

/** An object's newest encounter that can still be seen and put right. */
async function rowOf(found, recognitions) {
  if (!found || found.object.ignored) return null;
  const { object, encounters } = found;
  for (const recognition of recognitions) {
    const stored = encounters.find(({ id }) => id === recognition.encounter_id);
    if (stored) return { ...recognition, decided_by: stored.decided_by, object, stored };
    const named = object.name && recognition.decided_by !== "operator";
    if (named && await request(`api/pictures/${encodeURIComponent(recognition.encounter_id)}/0`).catch(() => null)) return { ...recognition, object };
  }
}

/** Each object keeps its place, and a newcomer takes one that is free, so that no card slides under a tap. */
function inSlots(rows) {
  const next = slots.map((row) => rows.get(row?.object.id));
  for (const row of rows.values()) {
    if (!next.includes(row)) next[next.includes(undefined) ? next.indexOf(undefined) : next.length] = row;
  }
  return next.slice(0, next.findLastIndex(Boolean) + 1);
}

function reason({ status, decided_by, confidence }) {
  if (decided_by === "operator") return "an operator said so";
  if (status === "asking") return "a guess; asking you";
  return `${status}${confidence === null ? "" : `, ${percent(confidence)} sure`}`;
}

function card(row) {
  const { encounter_id, object, distance, stored } = row;
  const other = object.shown_encounter_id !== encounter_id;
  const element = h("div.card.seen", { title: distance === null ? "" : `Distance to the closest encounter: ${distance.toPrecision(3)}` },
    h("div.pair", {}, picture(encounter_id), other && h("span.muted", {}, "→"), other && picture(object.shown_encounter_id)),
    h("div.what", {},
      h("button.plain", { onclick: () => openObject(object) }, nameOf(object)),
      h("span.muted", {}, reason(row)),
      h("div.row", {},
        object.name && other && !stored?.taught && rejectButton(object, () => encounter_id),
        stored && h("button.plain.link", { onclick: () => moveEncounter(encounter_id, object.id) }, "Wrong?"))));
  settle(element);
  return element;
}
