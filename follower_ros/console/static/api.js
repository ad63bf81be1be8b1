// Talking to the operator node.

import { $, fill, h } from "./dom.js";
import { settle } from "./input.js";

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** The response, or a Refusal with a sentence to show. Status 0 means no connection. */
export async function request(path, options = {}, seconds = 10) {
  const response = await fetch(path, { ...options, signal: AbortSignal.timeout(1000 * seconds) }).catch(() => {
    throw new Refusal("The robot cannot be reached.", 0);
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({ message: `The console replied ${response.status}.` }));
  throw new Refusal(body.message, response.status);
}

export async function post(path, fields) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(fields) };
  return (await request(path, options, 90)).json();
}

export const call = (action, fields = {}) => post(`api/${action}`, fields);

const forgotten = (error) => (error.status === 404 ? null : Promise.reject(error));

/** An object as it is now, or null once it is forgotten. */
export const find = (id) => call("find", { object: id, brief: true }).catch(forgotten);

/** Likewise, with its encounters. */
export const details = (id) => call("get_object", { object: id }).catch(forgotten);

/** How many changes this page has made, so that every view knows to fetch again. */
export let ownChanges = 0;

/** Make a change and tell the operator how it went. Gives the reply, or null if it was refused. */
export async function change(action, fields = {}, ofClasses = action.endsWith("_class")) {
  try {
    const reply = await call(action, fields);
    const undo = ofClasses ? "undo_class" : "undo";
    notify(reply.message, reply.operation_id && h("button.small", {
      onclick: () => change(undo, { operation_id: reply.operation_id }),
    }, "Undo"));
    noticeErases = action === "forget" || action === "undo";
    return reply;
  } catch (error) {
    complain(error);
    return null;
  } finally {
    ownChanges += 1;
  }
}

const notice = $("notice");
let noticeTimer;
let noticeErases = false;

function dismiss() {
  if (!notice.hidden) settle($("pause")); // on a phone it lay under the notice
  notice.hidden = true;
  fill(notice);
}

/** Something was forgotten, and the notice may name it. The report of that very change stays. */
export const dismissOlderNotice = () => noticeErases || dismiss();

export function notify(message, button) {
  if (!notice.hidden) settle(notice);
  noticeErases = false;
  notice.className = "";
  notice.hidden = false;
  fill(notice, h("span", {}, message), button, h("button.plain", {
    "aria-label": "Dismiss",
    onclick: dismiss,
  }, "×"));
  liftNotice();
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(dismiss, button ? 15000 : 3000 + 60 * message.length);
}

export function complain(error) {
  notify(error.message);
  notice.className = "bad";
}

/** Nothing outside the top dialog can be clicked, so the notice lives in it. */
export function liftNotice() {
  ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body).append(notice);
}

/**
 * Wrap `load` to run when its key changes or after `seconds`: one at a time, and again if it fails.
 * Its `reset()` makes the next call load whatever the key.
 */
export function refresher(seconds, load) {
  let busy = false, loadedKey, due = 0;
  const refresh = async (...key) => {
    const text = JSON.stringify([ownChanges, ...key]);
    if (busy || (text === loadedKey && performance.now() < due)) return;
    busy = true;
    loadedKey = text;
    try {
      await load();
      due = performance.now() + 1000 * seconds;
    } catch (error) {
      due = performance.now() + 1000;
      if (!(error instanceof Refusal)) throw error;
    } finally {
      busy = false;
    }
  };
  return Object.assign(refresh, { reset: () => (loadedKey = undefined) });
}
