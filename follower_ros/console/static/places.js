// A plan of where the objects lie, seen from above.

import { call, change, refresher } from "./api.js";
import { dialog } from "./dialogs.js";
import { $, count, empty, fill, h, keyed, labelOf, nameOf, shown, whereIs } from "./dom.js";
import { arrangeLabels } from "./labels.js";
import { openObject } from "./route.js";

const NEWEST = 1000;
const MARGIN_PX = 48;
const SMALLEST_METRES = 1;
const REACH_PX = 24;
const DOT_PX = 12;
const MAX_ZOOM = 16;
const GRID_METRES = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100];
const [frames, viewport, plan] = [$("plan-frame"), $("plan-viewport"), $("plan")];
let placed = [];
let cut = false;
let problem = "";
let zoom = 1;

export function startPlaces() {
  frames.onchange = $("plan-named").onchange = () => zoomTo(1);
  $("zoom-in").onclick = () => zoomTo(zoom * 2);
  $("zoom-out").onclick = () => zoomTo(zoom / 2);
  plan.onclick = openNearest;
  $("clear-places").onclick = clearPlaces;
  addEventListener("resize", () => shown($("places")) && draw());
}

const refresh = refresher(3, async () => {
  try {
    const { objects, total } = await call("list_objects", { query: "", named_only: false, ignored_only: false, offset: 0, limit: NEWEST });
    // Named objects are wanted however long ago they were seen.
    cut = total > NEWEST;
    if (cut) objects.push(...(await call("list_objects", { query: "", named_only: true, ignored_only: false, offset: 0, limit: NEWEST })).objects);
    placed = [...new Map(objects.map((o) => [o.id, o])).values()].filter((o) => o.place && !o.ignored);
    problem = "";
  } catch (error) {
    [placed, problem] = [[], error.message];
    throw error;
  } finally {
    draw();
  }
});

export function updatePlaces(version) {
  if (shown($("places"))) return refresh(version);
  placed = [];
  fill(plan);
  refresh.reset();
}

async function clearPlaces() {
  const sure = await dialog("dialog", "Clear every place?", (finish) => h("div", {},
    h("p", {}, "Do this after a change of map. Objects and names stay, and each gets a new place when it is next seen."),
    h("div.row.end", {},
      h("button", { autofocus: true, onclick: () => finish(false) }, "Keep"),
      h("button.danger", { onclick: () => finish(true) }, "Clear places"))));
  if (sure) change("clear_places");
}

function zoomTo(wanted) {
  const across = (viewport.scrollLeft + viewport.clientWidth / 2) / plan.offsetWidth;
  const down = (viewport.scrollTop + viewport.clientHeight / 2) / plan.offsetHeight;
  zoom = Math.min(Math.max(wanted, 1), MAX_ZOOM);
  draw();
  viewport.scrollTo(across * plan.offsetWidth - viewport.clientWidth / 2, down * plan.offsetHeight - viewport.clientHeight / 2);
}

/** A map has z up. A camera's own frame has y down and z ahead. */
const inCameraFrame = ({ place, last_seen }) => place.frame_id === last_seen.frame_id;

function footprint(object) {
  const { x, y, z, size } = object.place;
  return inCameraFrame(object) ? { right: x, up: z, width: size[0], height: size[2] } : { right: x, up: y, width: size[0], height: size[1] };
}

function draw() {
  const counts = new Map();
  for (const { place } of placed) counts.set(place.frame_id, (counts.get(place.frame_id) ?? 0) + 1);
  const commonestFirst = [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a));
  const frame = counts.has(frames.value) ? frames.value : commonestFirst[0];
  keyed(frames, commonestFirst.sort(), (id) => id, (id) => h("option", { value: id }, id));
  Object.assign(frames, { value: frame, hidden: counts.size < 2 });
  const objects = placed.filter((o) => o.place.frame_id === frame && (o.name || !$("plan-named").checked));
  $("plan-tools").hidden = !placed.length;
  $("plan-card").hidden = !objects.length;
  fill($("plan-note"), !objects.length && whyEmpty());
  $("zoom-in").disabled = zoom === MAX_ZOOM;
  $("zoom-out").disabled = zoom === 1;
  // Labels are given out in this order, and a marker keeps its element so that it can be pressed.
  objects.sort((a, b) => !a.name - !b.name || !a.suggestion - !b.suggestion || a.id.localeCompare(b.id));
  keyed(plan, objects, (o) => [o.id, labelOf(o), o.gone, o.place_doubtful, o.in_view], marker);
  if (!objects.length) return;
  const step = arrange(objects);
  const axes = inCameraFrame(objects[0]) ? "x to the right, z (ahead) up" : "x to the right, y up";
  $("plan-scale").textContent = `${count(objects.length, "object")}${cut ? " (named or recent)" : ""} in ${frame}: ${axes}. A square is ${step} m.`;
}

function whyEmpty() {
  if (problem) return empty("Cannot show the places", problem);
  if (placed.length) return empty("No named object has a place here", "Untick “Named only”, and tap an object to name it.");
  return empty("No places yet", "With a depth camera, each object that the robot sees appears on a plan here.");
}

function marker(object) {
  const kinds = [object.name && "named", object.in_view && "in-view", object.gone && "gone", object.place_doubtful && "doubtful"];
  const label = nameOf(object);
  label.classList.toggle("anonymous", !object.name && !object.suggestion);
  return h(["button.marker", ...kinds.filter(Boolean)].join("."), { objectId: object.id, "aria-label": labelOf(object) }, label);
}

function dotOf(element) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return new DOMRect(left + (width - DOT_PX) / 2, top + (height - DOT_PX) / 2, DOT_PX, DOT_PX);
}

/** Markers overlap, so a tap goes to the dot that is nearest. A key presses the one that has the focus. */
function openNearest({ detail, target, clientX, clientY }) {
  let [nearest, least] = [!detail && target.closest(".marker"), REACH_PX];
  for (const element of detail ? plan.children : []) {
    const { left, top } = dotOf(element);
    const distance = Math.hypot(left + DOT_PX / 2 - clientX, top + DOT_PX / 2 - clientY);
    if (distance < least) [nearest, least] = [element, distance];
  }
  if (nearest) openObject({ id: nearest.objectId });
}

/** Fit the markers into the plan, at one scale along both axes. Returns the grid's step. */
function arrange(objects) {
  const prints = objects.map(footprint);
  const [width, height] = [zoom * viewport.clientWidth, zoom * viewport.clientHeight];
  const span = (axis) => {
    const [low, high] = [Math.min, Math.max].map((extreme) => extreme(...prints.map((print) => print[axis])));
    return { middle: (low + high) / 2, length: Math.max(high - low, SMALLEST_METRES) };
  };
  const [across, along] = [span("right"), span("up")];
  const scale = Math.min((width - 2 * MARGIN_PX) / across.length, (height - 2 * MARGIN_PX) / along.length);
  const at = ({ right, up }) => ({ left: width / 2 + scale * (right - across.middle), top: height / 2 - scale * (up - along.middle) });
  const step = GRID_METRES.find((metres) => metres * scale >= 40) ?? GRID_METRES.at(-1);
  setPixels(plan, { ...at({ right: 0, up: 0 }), width, height, step: step * scale });
  [...plan.children].forEach((element, place) => {
    const print = prints[place];
    element.title = `${labelOf(objects[place])}: ${whereIs(objects[place])}`;
    element.classList.toggle("right", at(print).left > width / 2);
    setPixels(element, { ...at(print), width: scale * print.width, height: scale * print.height });
  });
  arrangeLabels([...plan.querySelectorAll(".name:not(.anonymous)")], ["inward", "outward"], [...plan.children].map(dotOf));
  return step;
}

function setPixels(element, lengths) {
  for (const [name, pixels] of Object.entries(lengths)) element.style.setProperty(`--${name}`, `${pixels}px`);
}
