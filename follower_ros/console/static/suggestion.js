// Turning the robot's suggestion for an unnamed object into its name, with one tap.

import { change } from "./api.js";
import { h } from "./dom.js";
import { settle } from "./input.js";

/** Nothing, for an object that has a name or no suggestion. */
export function acceptButton({ id, name, suggestion }) {
  if (name || !suggestion) return null;
  const sentence = `Call it “${suggestion}”`;
  const onclick = () => change("accept_suggestion", { object: id, suggestion });
  const button = h("button.small.accept", { onclick }, sentence);
  settle(button);
  return button;
}

/** An object's tile with that button, which cannot be inside it since the tile is a button too. */
export const withSuggestion = (tile, object) => h("div.suggesting", {}, tile, acceptButton(object));
