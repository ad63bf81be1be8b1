// The live view, the name of what it shows, and the Teach button.

import { change, request } from "./api.js";
import { $, h, keyed, nameOf, percent, shown, sleep } from "./dom.js";

const NO_FRAMES_MS = 3000;
const LINGER_SECONDS = 2;
const frame = $("frame");
const camera = $("camera");
const frameIds = new Map(); // each camera's, which is how its frames are told apart on the one topic
let teachSeconds = 0;

export function startLive() {
  $("teach").onsubmit = teach;
  showFrames();
}

export function setTeachSeconds(seconds) {
  teachSeconds = seconds;
}

export function updateLive({ recognitions }) {
  for (const { source, frame_id } of recognitions.filter((r) => !r.final)) frameIds.set(source, frame_id);
  keyed(camera, [...frameIds.keys()], (source) => source, (source) => h("option", { value: source }, source));
  camera.hidden = frameIds.size < 2;
  const byTrack = new Map();
  for (const recognition of recognitions) {
    if (recognition.source === camera.value && !byTrack.has(recognition.track)) byTrack.set(recognition.track, recognition);
  }
  const current = [...byTrack.values()].filter((r) => !frame.hidden && (!r.final || r.age < LINGER_SECONDS));
  keyed($("current"), current, (r) => [r.track, r.status, r.object_id, r.name, sureness(r)], label);
}

const sureness = ({ confidence }) => (confidence === null ? "" : percent(confidence));

function label(recognition) {
  const { status, name, object_id: id } = recognition;
  if (status === "ignored") return h("div.label", {}, "Nothing to report");
  const what = status === "new" || !id ? h("b", {}, "Something new") : nameOf({ id, name });
  return h(status === "known" ? "div.label.known" : "div.label.unsure", {}, what, h("span", {}, status === "asking" ? "asking" : sureness(recognition)));
}

// Frames are pulled one by one, so a slow link gets fewer and never old ones.
async function showFrames() {
  let after = 0, lastShown = -Infinity;
  for (;;) {
    if (document.hidden || !shown($("live"))) {
      await sleep(200);
      continue;
    }
    const query = new URLSearchParams(frameIds.size > 1 ? { after, frame_id: frameIds.get(camera.value) } : { after });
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

async function teach(event) {
  event.preventDefault();
  const form = event.target;
  const button = form.querySelector("button");
  button.disabled = true;
  const stop = showProgress(teachSeconds);
  const { object, kind } = form.elements;
  const reply = await change("teach", { name: object.value, class_name: kind.value, seconds: teachSeconds, camera: camera.value });
  stop();
  button.disabled = false;
  if (reply) form.reset();
}

function showProgress(seconds) {
  const panel = $("teaching");
  const [bar, text] = panel.children;
  const start = performance.now();
  const tick = () => {
    const left = seconds - (performance.now() - start) / 1000;
    if (left > 0) bar.value = 1 - left / seconds;
    else bar.removeAttribute("value");
    const message = left > 0 ? `Turn it slowly… ${Math.ceil(left)} s` : "Learning…";
    if (text.textContent !== message) text.textContent = message;
  };
  tick();
  panel.hidden = false;
  const timer = setInterval(tick, 50);
  return () => {
    clearInterval(timer);
    panel.hidden = true;
  };
}
