// Modal dialogs, each a promise of what the operator chose (undefined if they left).

import { call, change, complain, find, liftNotice, refresher } from "./api.js";
import { h } from "./dom.js";

export function updateDialogs(version) {
  for (const element of document.querySelectorAll("dialog[open]")) element.check?.(version);
}

/** For `dialog`: whether an object is still there, neither forgotten nor merged into another. */
export const objectExists = (id) => async () => (await find(id))?.id === id;

/** Open a dialog whose content is `build(finish)`. It closes once its subject no longer `exists`. */
export function dialog(selector, title, build, exists) {
  return new Promise((resolve) => {
    let result;
    const element = h(selector);
    const finish = (value) => {
      result = value;
      element.close();
    };
    const leave = h("button.plain", { "aria-label": "Close", onclick: () => finish() }, "×");
    element.append(h("div", {}, h("div.heading", {}, h("h2", {}, title), leave), build(finish)));
    if (exists) element.check = refresher(5, async () => (await exists()) || finish());
    element.onmousedown = (event) => event.target === element && finish();
    element.onclose = () => {
      liftNotice();
      element.remove();
      resolve(result);
    };
    document.body.append(element);
    element.showModal();
    liftNotice();
  });
}

/** Ask for a line of text. The dialog stays, with what was typed, until `submit` succeeds. */
export function askText(title, { value = "", label = "Name", verb = "Save", type = "text", choices = [], exists }, submit) {
  return dialog("dialog", title, (finish) => {
    const input = h("input", { value, type, required: true, autofocus: true, dir: "auto", "aria-label": label });
    input.onfocus = () => input.select();
    const save = h("button.primary", {}, verb);
    const onsubmit = async (event) => {
      event.preventDefault();
      save.disabled = true;
      const reply = await submit(input.value);
      save.disabled = false;
      if (reply) finish(reply);
    };
    const options = h("datalist", { id: "choices" }, choices.map((choice) => h("option", { value: choice })));
    input.setAttribute("list", options.id);
    return h("form.row", { onsubmit }, input, options, save);
  }, exists);
}

/** Forget one object, or all with "", after showing the robot's own account of what would go. */
export async function forget(id) {
  const fields = { object: id, all: !id };
  try {
    await call("forget", { ...fields, confirm: false });
  } catch (error) {
    if (error.status !== 428) return complain(error);
    const sure = await dialog("dialog", "Forget for good?", (finish) => h("div", {},
      h("p", {}, error.message),
      h("div.row.end", {},
        h("button", { autofocus: true, onclick: () => finish(false) }, "Keep"),
        h("button.danger", { onclick: () => finish(true) }, "Forget for good"))), id && objectExists(id));
    if (sure) return change("forget", { ...fields, confirm: true });
  }
}
