// A searchable grid of objects. It holds one page, so it is as quick at 5,000 objects as at 50.

import { call, refresher } from "./api.js";
import { dialog } from "./dialogs.js";
import { count, empty, fill, h, keyed, nameOf, picture, times } from "./dom.js";

const PAGE = 48;

export function tile(object, onclick) {
  return h("button.tile", { onclick: () => onclick(object) },
    picture(object.shown_encounter_id),
    nameOf(object),
    h("span.muted", {}, object.ignored ? "ignored" : `seen ${times(object.times_seen)}`));
}

export const tileKey = (object) =>
  [object.id, object.name, object.ignored, object.times_seen, object.shown_encounter_id];

export class Gallery {
  #offset = 0;
  #version;

  constructor(onChoose, without = "") {
    this.onChoose = onChoose;
    this.without = without;
    const restart = () => this.#turnTo(0);
    this.search = h("input", { type: "search", placeholder: "Search by name or id", dir: "auto", oninput: restart, "aria-label": "Search" });
    this.named = h("input", { type: "checkbox", onchange: restart });
    this.range = h("span.muted");
    this.back = h("button.small", { onclick: () => this.#turnTo(this.#offset - PAGE), "aria-label": "Previous page" }, "‹");
    this.next = h("button.small", { onclick: () => this.#turnTo(this.#offset + PAGE), "aria-label": "Next page" }, "›");
    this.grid = h("div.grid");
    this.note = h("div");
    this.element = h("div.gallery", {},
      h("div.toolbar", {}, this.search, h("label.row", {}, this.named, "Named only"), h("div.row.end", {}, this.range, this.back, this.next)),
      this.grid, this.note);
  }

  #refresh = refresher(30, () => this.#load());

  update(version = this.#version) {
    this.#version = version;
    return this.#refresh(version, this.#wanted());
  }

  #wanted() {
    return { query: this.search.value, named_only: this.named.checked, offset: this.#offset, limit: PAGE };
  }

  #turnTo(offset) {
    this.#offset = Math.max(0, offset);
    this.update();
  }

  async #load() {
    let wanted, page;
    do {
      wanted = this.#wanted();
      page = await call("list_objects", wanted).catch((error) => {
        this.grid.replaceChildren();
        fill(this.note, empty("Cannot list the objects", error.message));
        throw error;
      });
      if (!page.objects.length && wanted.offset) this.#offset = 0;
    } while (JSON.stringify(wanted) !== JSON.stringify(this.#wanted()));
    this.#show(page, wanted);
  }

  #show({ objects, total }, { offset, query, named_only }) {
    const choices = objects.filter((object) => object.id !== this.without);
    keyed(this.grid, choices, tileKey, (object) => tile(object, this.onChoose));
    const span = total > PAGE ? `${offset + 1}–${offset + objects.length} of ` : "";
    this.range.textContent = span + count(total, "object");
    this.back.hidden = this.next.hidden = total <= PAGE;
    this.back.disabled = offset === 0;
    this.next.disabled = offset + PAGE >= total;
    fill(this.note, !choices.length && (query || named_only || total
      ? empty("Nothing matches", "Search for part of a name, or the start of an id.")
      : empty("No objects yet", "Show the camera something, or teach it on the Live page.")));
  }
}

/** Let the operator choose an object other than `without`. With `orNew`, "" means a new one. */
export function chooseObject(title, { without, encounterId, orNew = false }) {
  return dialog("dialog.wide", title, (finish) => {
    const gallery = new Gallery((object) => finish(object.id), without);
    gallery.update(0);
    const fresh = orNew && h("button", { onclick: () => finish("") }, "It is a new object");
    return h("div", {}, h("div.row.subject", {}, picture(encounterId), fresh), gallery.element);
  });
}
