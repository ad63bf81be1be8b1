// The Teach button, the thing that it is pointed at, and its progress.

import { change, complain } from "./api.js";
import { $ } from "./dom.js";

const { object, kind } = $("teach").elements;
const UNPOINTED = object.placeholder;
const onPhone = () => matchMedia("(hover: none)").matches;
let teachSeconds = 0;
let inView = false;

/** The track that was tapped in the live view. Without one, a lesson is about what is held up. */
export let pointed = "";

export function startTeaching() {
  $("teach").onsubmit = teach;
  $("unpoint").onclick = () => pointAt("");
  $("camera").addEventListener("change", () => pointAt(""));
}

export function setTeachSeconds(seconds) {
  teachSeconds = seconds;
}

export function pointAt(track) {
  pointed = track;
  $("pointed").hidden = !track;
  object.placeholder = track ? "Name the marked thing" : UNPOINTED;
  notePointed(true);
  // A phone's keyboard would hide the view, and the answers beneath it.
  if (track && !onPhone()) object.focus({ preventScroll: true });
}

/** A thing that leaves the view stays pointed at, or its name would go to whatever is in the middle. */
export function notePointed(seen) {
  inView = seen;
  const text = seen ? "Teach names the marked thing." : "The marked thing is out of view. Tap it again.";
  if ($("pointed").firstChild.textContent !== text) $("pointed").firstChild.textContent = text;
}

async function teach(event) {
  event.preventDefault();
  if (pointed && !inView) return complain(new Error("The marked thing is out of view, so nothing was taught."));
  const button = event.target.querySelector("button");
  const lesson = { name: object.value, class_name: kind.value, track: pointed };
  // A phone's keyboard would hide the view. With a real one, what is typed next is the next name.
  if (onPhone()) document.activeElement.blur();
  else {
    object.focus();
    object.select();
  }
  button.disabled = true;
  const stop = showProgress(teachSeconds, pointed ? "Keep it in view" : "Turn it slowly");
  const reply = await change("teach", { ...lesson, seconds: teachSeconds, camera: $("camera").value });
  stop();
  button.disabled = false;
  if (reply && object.value === lesson.name) object.value = "";
  if (reply && kind.value === lesson.class_name) kind.value = "";
  if (reply && pointed === lesson.track) pointAt("");
}

function showProgress(seconds, advice) {
  const panel = $("teaching");
  const [bar, text] = panel.children;
  const start = performance.now();
  const tick = () => {
    const left = seconds - (performance.now() - start) / 1000;
    if (left > 0) bar.value = 1 - left / seconds;
    else bar.removeAttribute("value");
    const message = left > 0 ? `${advice}… ${Math.ceil(left)} s` : "Learning…";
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
