// The live view, and the name of what it shows.

import { find, refresher, request } from "./api.js";
import { $, h, keyed, nameOf, percent, shown, sleep } from "./dom.js";

const NO_FRAMES_MS = 3000;
const CURRENT_SECONDS = 4;
const frame = $("frame");
const camera = $("camera");
const frameIds = new Map(); // each camera's, which is how its frames are told apart on the one topic
let inView = [];
let objects = new Map();

export const isCamera = (node) => "frame_rate" in node.values;

// An object may be renamed or forgotten while it stands in view.
const refreshObjects = refresher(30, async () => {
  objects = new Map(await Promise.all(storedIds().map(async (id) => [id, await find(id)])));
});
const storedIds = () => inView.filter((r) => r.final && r.object_id).map((r) => r.object_id);

export function updateLive({ recognitions, health }, version) {
  if (!shown($("live"))) return;
  const cameras = health.filter(isCamera).sort((a, b) => a.name.localeCompare(b.name));
  keyed(camera, cameras, ({ name }) => name, ({ name }) => h("option", { value: name }, name));
  camera.hidden = cameras.length < 2;
  const troubled = cameras.find(({ name, level }) => name === camera.value && level);
  $("no-frames").textContent = troubled?.message ?? "Waiting for the camera…";

  for (const { source, frame_id } of recognitions.filter((r) => r.frame_id)) frameIds.set(source, frame_id);
  const byTrack = new Map(recognitions.filter((r) => r.source === camera.value).reverse().map((r) => [r.track, r]));
  // Nothing is published about what stands still, so without a detector the last word stays up.
  inView = [...byTrack.values()].filter((r) => !frame.hidden && (!r.track || r.age < CURRENT_SECONDS));
  refreshObjects(version, storedIds());
  const labels = inView.filter((r) => objects.get(r.object_id) !== null).map(wording);
  keyed($("current"), labels, (words) => words, label);
}

function wording({ status, object_id: id, name, confidence, final, age }) {
  const object = objects.get(id) ?? { id, name };
  const sure = status === "asking" ? "asking" : confidence === null ? "" : percent(confidence);
  return {
    status: object.ignored ? "ignored" : status,
    object: (object.name || (id && status !== "new")) && { id, name: object.name },
    note: final && age > CURRENT_SECONDS ? "last seen" : sure,
  };
}

function label({ status, object, note }) {
  if (status === "ignored") return h("div.label", {}, "Nothing to report");
  const what = object ? nameOf(object) : h("b", {}, "Something new");
  return h(object && status !== "asking" ? "div.label.known" : "div.label.unsure", {}, what, h("span", {}, note));
}

// Frames are pulled one by one, so a slow link gets fewer and never old ones.
export async function startLive() {
  let after = 0, lastShown = -Infinity;
  for (;;) {
    if (document.hidden || !shown($("live"))) {
      await sleep(200);
      continue;
    }
    const query = new URLSearchParams({ after });
    if (!camera.hidden && frameIds.has(camera.value)) query.set("frame_id", frameIds.get(camera.value));
    try {
      const response = await request(`api/frame?${query}`);
      if (response.status === 200) {
        after = response.headers.get("X-Arrived");
        const old = frame.src;
        frame.src = URL.createObjectURL(await response.blob());
        URL.revokeObjectURL(old);
        await frame.decode();
        lastShown = performance.now();
      }
    } catch {
      await sleep(1000);
    }
    frame.hidden = performance.now() - lastShown > NO_FRAMES_MS;
    $("no-frames").hidden = !frame.hidden;
  }
}
