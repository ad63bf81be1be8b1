// Line charts in SVG. The labels are HTML, so they keep their size at any width.

import { h, when } from "./dom.js";

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function extent(history, fields) {
  const values = history.flatMap((point) => fields.map((field) => point[field])).filter((value) => value !== null);
  const low = values.reduce((a, b) => Math.min(a, b), 0);
  return [low, values.reduce((a, b) => Math.max(a, b), low) || 1];
}

/** The first field solid and the second dashed. Points are evenly spaced: a class changes in bursts. */
export function lines(history, fields) {
  const [low, high] = extent(history, fields);
  const points = history.length === 1 ? [history[0], history[0]] : history;
  const place = (value, step) => `${(100 * step) / (points.length - 1)},${97 - (94 * (value - low)) / (high - low)}`;
  const line = (field, order) => svg("polyline", {
    class: order ? "second" : "first",
    points: points.flatMap((point, step) => (point[field] === null ? [] : [place(point[field], step)])).join(" "),
  });
  return svg("svg", { class: "lines", viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true }, ...fields.map(line));
}

const figure = (value) => (value === null ? "–" : String(Number(value.toPrecision(3))));

/** `series` maps up to two fields of the history's points to their names. */
export function chart(history, series) {
  const fields = Object.keys(series);
  const [low, high] = extent(history, fields);
  const last = history.at(-1);
  return h("figure.chart", {},
    h("figcaption", {}, fields.map((field, order) =>
      h(order ? "span.second" : "span.first", {}, `${series[field]} `, h("b", {}, figure(last[field]))))),
    h("div.scale", {}, h("span", {}, figure(high)), h("span", {}, figure(low))),
    lines(history, fields),
    h("div.times", {}, h("span", {}, when(history[0].stamp)), h("span", {}, when(last.stamp))));
}
