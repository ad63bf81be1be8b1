// The live view: the camera's picture, and over it a box and a name for each thing in view.

import { find, refresher, request } from "./api.js";
import { rejectButton } from "./checking.js";
import { $, h, keyed, labelOf, nameOf, percent, shown, sleep } from "./dom.js";
import { arrangeLabels } from "./labels.js";
import { isDown, nodesOf, SILENT } from "./nodes.js";
import { acceptButton } from "./suggestion.js";
import { notePointed, pointAt, pointed } from "./teach.js";

const NO_FRAMES_MS = 3000;
const WANTED_FIRST = ["pointed", "known", "maybe", "asking", "new"];
const [view, frame, camera] = [$("view"), $("frame"), $("camera")];
let sightings = [];
let objects = new Map();
let version;
let marked;

const mentioned = () => [...new Set(sightings.flatMap((s) => [s.object_id, s.maybe]).filter(Boolean))].sort();

// Names are looked up, because an object may be renamed or forgotten while it stands in view.
const refreshObjects = refresher(5, async () => {
  const found = await Promise.all(mentioned().map(async (id) => [id, await find(id)])).catch((error) => {
    objects = new Map();
    throw error;
  });
  objects = new Map(found);
  drawBoxes();
});

export function updateLive(state, objectsVersion) {
  version = objectsVersion;
  const cameras = nodesOf(state).filter((node) => node.camera);
  keyed(camera, cameras, ({ name }) => name, ({ name }) => h("option", { value: name }, name));
  camera.hidden = cameras.length < 2;
  $("no-frames").textContent = whyNoFrames(cameras.find(({ name }) => name === camera.value));
  $("no-names").hidden = !isDown(state, "recognition");
}

function whyNoFrames(node) {
  if (node?.level === SILENT) return `The robot’s embedding node (${node.name}) is not running, so nothing reads the camera.`;
  return node?.level ? node.message : "Waiting for the camera…";
}

/** A box keeps its element while its caption stays, so that it can be pressed as it moves. */
function drawBoxes() {
  const boxes = sightings.map((sighting, place) => ({ ...sighting, ...caption(sighting), key: sighting.track || place }))
    .filter(({ kind }) => kind !== "ignored");
  keyed($("boxes"), boxes, ({ key, kind, object }) => [key, kind, object?.id, object && labelOf(object)], boxElement);
  [...$("boxes").children].forEach((element, place) => {
    const { box: [x, y, width, height], note = "", track } = boxes[place];
    // A small thing before a large one gets the tap.
    const layer = Math.round(1000 * (1 - width * height));
    for (const [name, share] of Object.entries({ x, y, width, height, layer })) element.style.setProperty(`--${name}`, share);
    element.classList.toggle("right", x + width / 2 > 0.5);
    element.classList.toggle("high", y < 0.1);
    element.classList.toggle("low", y + height > 0.9);
    element.classList.toggle("pointed", Boolean(track) && track === pointed);
    element.note.textContent = note;
  });
  const rank = ({ classList }) => WANTED_FIRST.findIndex((kind) => classList.contains(kind));
  const labelled = [...$("boxes").children].filter(({ label }) => label).sort((a, b) => rank(a) - rank(b));
  arrangeLabels(labelled.map(({ label }) => label), ["above", "below", "inside"]);
  marked = boxes.find(({ track }) => pointed && track === pointed);
  if (pointed) notePointed(Boolean(marked));
  // No tap on the picture changes the store: what a marked thing is or is not is said beneath it.
  keyed($("pointed-answers"), marked?.object ? [marked] : [], ({ track, object }) => [track, object.id, labelOf(object)], answers);
}

function answers({ object }) {
  return h("span.row", {}, nameOf(object), object.name ? rejectButton(object, () => marked.encounter_id) : acceptButton(object));
}

/** The box that was under the finger as it came down, since boxes move on meanwhile. */
function followTaps() {
  const trackAt = ({ target }) => target.closest(".box")?.track;
  let aimed;
  $("boxes").onpointerdown = (event) => void (aimed = trackAt(event));
  $("boxes").onclick = (event) => {
    const track = event.detail ? aimed : trackAt(event);
    if (track === undefined) return;
    pointAt(track === pointed ? "" : track);
    drawBoxes();
  };
}

function caption({ status, object_id, confidence, maybe, maybe_confidence }) {
  const [object, likely] = [objects.get(object_id), objects.get(maybe)];
  if (likely?.name === maybe && !object?.name && !object?.ignored) return { kind: "maybe", object: likely, note: percent(maybe_confidence) };
  if (status === "ignored" || object?.ignored) return { kind: "ignored" };
  if (!object) return { kind: status === "new" ? "new" : "pending" };
  if (status === "asking") return { kind: "asking", object, note: "asking" };
  return { kind: object.name ? "known" : "new", object, note: object.name && confidence !== null ? percent(confidence) : "" };
}

function boxElement({ kind, object, track }) {
  const note = h("span.note");
  const name = object ? nameOf(object) : h("span.name.unnamed", {}, "Something new");
  const label = kind !== "pending" && h("div.label", {}, kind === "maybe" && h("span.doubt", {}, "maybe"), name, note);
  const area = h("button.area", { "aria-label": `Point at ${object ? labelOf(object) : "something new"}` });
  return Object.assign(h(`div.box.${kind}`, {}, area, label), { note, track, label });
}

function hideView() {
  view.hidden = true;
  $("no-frames").hidden = false;
  frame.removeAttribute("src");
  [sightings, objects] = [[], new Map()];
  refreshObjects(version, []);
  drawBoxes();
}

// Frames are pulled one by one, so a slow link gets fewer and never old ones.
export async function startLive() {
  let after = 0, lastShown = -Infinity;
  followTaps();
  for (;;) {
    if (document.hidden || !shown($("live")) || !camera.value) {
      hideView();
      await sleep(200);
      continue;
    }
    try {
      const response = await request(`api/frame?${new URLSearchParams({ after, camera: camera.value })}`);
      if (response.status === 200) {
        const latest = await response.json();
        frame.src = `data:image/jpeg;base64,${latest.jpeg}`;
        await frame.decode();
        ({ arrived: after, sightings } = latest);
        view.style.setProperty("--ratio", frame.naturalWidth / frame.naturalHeight);
        view.hidden = false;
        $("no-frames").hidden = true;
        lastShown = performance.now();
        drawBoxes();
      }
      refreshObjects(version, mentioned());
    } catch {
      await sleep(1000);
    }
    if (performance.now() - lastShown > NO_FRAMES_MS) hideView();
  }
}
