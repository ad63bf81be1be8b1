// The Teach button and its progress.

import { change } from "./api.js";
import { $ } from "./dom.js";

let teachSeconds = 0;

export function startTeaching() {
  $("teach").onsubmit = teach;
}

export function setTeachSeconds(seconds) {
  teachSeconds = seconds;
}

async function teach(event) {
  event.preventDefault();
  const form = event.target;
  const button = form.querySelector("button");
  document.activeElement.blur(); // a phone's keyboard would hide the view, and keys should answer again
  button.disabled = true;
  const stop = showProgress(teachSeconds);
  const { object, kind } = form.elements;
  const reply = await change("teach", { name: object.value, class_name: kind.value, seconds: teachSeconds, camera: $("camera").value });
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
