// Building elements. Strings only ever become text nodes, so no name can turn into markup.

export const $ = (id) => document.getElementById(id);
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const shown = (element) => element.getClientRects().length > 0;

/** An element from "tag.class.class", its properties and its children. */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-")) element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, ...children);
}

/** Replace an element's children, leaving out those that are false or missing. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter((child) => child || child === 0));
  return element;
}

/** Show items, keeping the element (its pictures, focus and typing) of each whose key is the same. */
export function keyed(parent, items, keyOf, build) {
  const old = new Map([...parent.children].map((child) => [child.key, child]));
  const wanted = items.map((item) => {
    const key = JSON.stringify(keyOf(item));
    return old.get(key) ?? Object.assign(build(item), { key });
  });
  for (const child of [...parent.children]) if (!wanted.includes(child)) child.remove();
  wanted.forEach((child, place) => {
    if (parent.children[place] !== child) parent.insertBefore(child, parent.children[place]);
  });
}

/** An encounter's picture. It tries again, since its node may only be restarting. */
export function picture(encounterId, view = 0, loading = "lazy") {
  if (!encounterId) return h("span.picture");
  const src = `api/pictures/${encodeURIComponent(encounterId)}/${view}`;
  let wait = 1000;
  const image = h("img", { alt: "", loading, src });
  image.onerror = async () => {
    await sleep(wait);
    wait = Math.min(2 * wait, 30000);
    if (image.isConnected) image.src = src;
  };
  return h("span.picture", {}, image);
}

export const shortId = (id) => id.slice(0, 8);
export const titleOf = ({ id, name }) => name || `object ${shortId(id)}`;
/** Plurals such as "scissors" take no article. */
const article = (word) => (/[^suo]s$/i.test(word) ? "" : /^[aeiou]/i.test(word) ? "an " : "a ");
export const labelOf = (thing) => (!thing.name && thing.suggestion ? `${article(thing.suggestion)}${thing.suggestion}?` : titleOf(thing));
export const nameOf = (thing) => h(thing.name ? "bdi.name" : "bdi.name.unnamed", {}, labelOf(thing));
export const percent = (share) => `${Math.round(100 * share)}%`;
export const times = (n) => (n === 1 ? "once" : count(n, "time"));
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

/** A stamp as a date, or as seconds when it is a bag's or simulator's and no date at all. */
export function when(stamp) {
  if (stamp < 1e9) return `${stamp.toFixed(0)} s`;
  const date = new Date(1000 * stamp);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], today ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" });
}

const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];

/** Whether a camera sees an object now, or else when one last did. */
export function lastSeen({ sighting, seconds_ago, in_view }) {
  if (in_view) return "in view now";
  if (!sighting) return "never seen by a camera";
  if (seconds_ago === null) return "seen earlier";
  const [unit, seconds] = UNITS.find(([, length]) => seconds_ago >= length) ?? UNITS.at(-1);
  return `seen ${count(Math.max(1, Math.floor(seconds_ago / seconds)), unit)} ago`;
}

export function whereIs({ place, region, gone, place_doubtful }) {
  const point = `(${[place.x, place.y, place.z].map((metres) => metres.toFixed(2)).join(", ")}) m in ${place.frame_id}`;
  return point + (region ? `, in the ${region}` : "") + (gone ? ", but no longer there" : place_doubtful ? ", before the map changed" : "");
}

export function empty(title, text) {
  return h("div.empty", {}, h("b", {}, title), h("p.muted", {}, text));
}
