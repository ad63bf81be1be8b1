// A searchable grid of objects. It holds one page, so it is as quick at 5,000 objects as at 50.

import { call, refresher } from "./api.js";
import { dialog, objectExists } from "./dialogs.js";
import { count, empty, fill, h, keyed, lastSeen, nameOf, picture, shown, sleep } from "./dom.js";
import { means, settle } from "./input.js";
import { withSuggestion } from "./suggestion.js";

const PAGE = 48;
const DESCRIBED = 12;
const TYPING_PAUSE_MS = 350; // reading a description costs the robot far more than matching a name
const BACKLOG_SECONDS = 2;
const FILTERS = {
  "": { text: "All", passes: () => true },
  named: { text: "Named only", passes: (object) => object.name },
  ignored: { text: "Ignored only", passes: (object) => object.ignored },
};

function tile(object, onclick) {
  return h("button.tile", { onclick: () => onclick(object) },
    picture(object.shown_encounter_id),
    nameOf(object),
    h(object.in_view ? "span.muted.in-view" : "span.muted", {}, note(object)));
}

function note(object) {
  const { place } = object;
  if (object.ignored) return "ignored";
  return lastSeen(object) + (object.gone ? ", now gone" : place ? ` at (${[place.x, place.y, place.z].map((m) => m.toFixed(1)).join(", ")})` : "");
}

/** Show objects as tiles. How long ago each was seen changes all the time, and keeps the tile. */
export function showTiles(grid, objects, onclick, suggesting) {
  const build = (object) => withSuggestion(tile(object, onclick), suggesting ? object : {});
  keyed(grid, objects, (o) => [o.id, o.name, o.suggestion, o.in_view, o.shown_encounter_id], build);
  objects.forEach((object, place) => {
    const [button, accept] = grid.children[place].children;
    button.lastChild.textContent = note(object);
    if (accept) means(accept, place); // a newer sighting may move another tile under the finger
  });
}

export class Gallery {
  #offset = 0;
  #version;

  constructor(onChoose, { without = "", suggesting = false, onFilter }) {
    Object.assign(this, { onChoose, without, suggesting });
    const restart = () => {
      onFilter?.({ q: this.search.value, only: this.only.value });
      this.#turnTo(0);
    };
    this.search = h("input", { type: "search", maxLength: 200, placeholder: "A name, an id, or “red box”", dir: "auto", oninput: restart, "aria-label": "Search" });
    this.only = h("select", { onchange: restart, "aria-label": "Show" }, Object.entries(FILTERS).map(([value, { text }]) => h("option", { value }, text)));
    this.range = h("span.muted");
    this.back = h("button.small.repeats", { onclick: () => this.#turnTo(this.#offset - PAGE), "aria-label": "Previous page" }, "‹");
    this.next = h("button.small.repeats", { onclick: () => this.#turnTo(this.#offset + PAGE), "aria-label": "Next page" }, "›");
    this.grid = h("div.grid");
    this.note = h("div");
    this.described = h("div.grid");
    this.verdict = h("p.muted", { role: "status" });
    this.byLooks = h("div.by-looks", { hidden: true }, h("h3", {}, "By description"), this.verdict, this.described);
    this.element = h("div.gallery", {},
      h("div.toolbar", {}, this.search, this.only, h("div.row.end", {}, this.range, this.back, this.next)),
      this.grid, this.note, this.byLooks);
  }

  #refresh = refresher(3, () => this.#load());
  #describe = refresher(5, () => this.#loadDescribed());

  update(version = this.#version) {
    this.#version = version;
    this.#describe(version, this.#description(), this.only.value);
    return this.#refresh(version, this.#wanted());
  }

  filterBy({ q = "", only = "" }) {
    this.search.value = q;
    this.only.value = Object.hasOwn(FILTERS, only) ? only : "";
  }

  clear() {
    this.grid.replaceChildren();
    this.described.replaceChildren();
    this.#refresh.reset();
    this.#describe.reset();
  }

  #wanted() {
    const only = this.only.value;
    return { query: this.search.value, named_only: only === "named", ignored_only: only === "ignored", offset: this.#offset, limit: PAGE };
  }

  /** What was typed, unless it has no word or is an id. */
  #description() {
    const query = this.search.value.trim();
    return /\p{L}{2}/u.test(query) && !/^(object )?(?=.*\d)[\da-f-]{6,}$/i.test(query) ? query : "";
  }

  async #loadDescribed() {
    let query, found;
    do {
      query = this.#description();
      if (query !== this.byLooks.query) this.#showDescribed(query, { objects: [], message: "Looking…" });
      if (!query) return;
      await sleep(TYPING_PAUSE_MS);
      if (query !== this.#description()) continue;
      found = await call("search", { query, limit: DESCRIBED, timeout: BACKLOG_SECONDS }).catch(({ message }) => ({ objects: [], message }));
    } while (query !== this.#description());
    if (shown(this.element)) this.#showDescribed(query, found);
  }

  #showDescribed(query, { objects, message }) {
    Object.assign(this.byLooks, { query, hidden: !query });
    const choices = objects.filter((object) => object.id !== this.without && FILTERS[this.only.value].passes(object));
    this.verdict.textContent = choices.length === objects.length ? message : `${count(choices.length, "object")} here ${choices.length === 1 ? "fits" : "fit"} “${query}”.`;
    means(this.described, choices.map((object) => object.id).join());
    showTiles(this.described, choices, this.onChoose, this.suggesting);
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

  #show({ objects, total }, { offset, query }) {
    const choices = objects.filter((object) => object.id !== this.without);
    showTiles(this.grid, choices, this.onChoose, this.suggesting);
    const pages = `${offset + 1}–${offset + objects.length} of ${count(total, "object")}`;
    this.range.textContent = total > PAGE ? pages : count(choices.length, "object");
    this.back.hidden = this.next.hidden = total <= PAGE;
    this.back.disabled = offset === 0;
    this.next.disabled = offset + PAGE >= total;
    if (!choices.length && this.#description()) return fill(this.note, h("p.muted", {}, "No name matches."));
    fill(this.note, !choices.length && (query || this.only.value || total
      ? empty("Nothing matches", "Search for part of a name, or the start of an id.")
      : empty("No objects yet", "Show the camera something, or teach it on the Live page.")));
  }
}

let chooser = null;

/** The chooser keeps its order while it is open, since a tap there acts at once. Only forgetting moves it. */
export async function reloadChooser() {
  const gallery = chooser;
  if (!gallery) return;
  gallery.clear();
  await gallery.update();
  settle(gallery.grid);
}

/** Let the operator choose an object other than `without`. With `orNew`, "" means a new one. */
export function chooseObject(title, { without, encounterId, orNew = false }) {
  return dialog("dialog.wide", title, (finish) => {
    chooser = new Gallery((object) => finish(object.id), { without });
    chooser.update(0);
    const fresh = orNew && h("button", { onclick: () => finish("") }, "It is a new object");
    return h("div", {}, h("div.row.subject", {}, picture(encounterId), fresh), chooser.element);
  }, objectExists(without)).finally(() => (chooser = null));
}
