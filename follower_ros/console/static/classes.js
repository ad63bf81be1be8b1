// The class tree, how varied each class has been, and the splits that wait for an answer.

import { call, change, find, refresher } from "./api.js";
import { chart, lines } from "./chart.js";
import { askText } from "./dialogs.js";
import { $, count, empty, fill, h, keyed, shown } from "./dom.js";
import { tile, tileKey } from "./gallery.js";
import { openObject } from "./object.js";
import { showQuestion } from "./questions.js";

const MEMBERS = 18;
const [heading, charts, members, more] = [h("div"), h("div"), h("div.grid"), h("div.row.end")];
let classes = [];
let histories = new Map();
let chosenId;
let memberLimit = MEMBERS;
let version;

export function startClasses() {
  fill($("class"), heading, charts, members, more);
  $("undo-class").onclick = () => change("undo_class", { operation_id: "" });
}

const chosen = () => classes.find((c) => c.id === chosenId) ?? classes.find((c) => c.object_ids.length) ?? classes.find((c) => c.leaf);
const shownIds = () => chosen()?.object_ids.slice(0, memberLimit) ?? [];

const refreshTree = refresher(5, async () => {
  const tree = await call("get_classes", { with_history: true }).catch((error) => {
    classes = [];
    $("class").hidden = true;
    fill($("tree"), empty("Cannot show the classes", error.message));
    throw error;
  });
  classes = tree.classes;
  histories = new Map(classes.map((c) => [c.id, []]));
  for (const point of tree.variability) histories.get(point.class_id)?.push(point);
  show();
});

const refreshMembers = refresher(30, async () => {
  const objects = await Promise.all(shownIds().map(find));
  keyed(members, objects.filter(Boolean), tileKey, (object) => tile(object, openObject));
});

export function updateClasses(state, objectsVersion) {
  if (!shown($("classes"))) return;
  version = objectsVersion;
  keyed($("proposals"), state.questions.filter((q) => q.kind === "split"), (q) => q.id, proposal);
  refreshTree(state.run, state.counts.classes);
  refreshMembers(version, shownIds());
}

function proposal(question) {
  const review = () => {
    showQuestion(question.id);
    location.hash = "questions";
  };
  return h("div.card.setting.proposal", {},
    h("p", {}, h("b", {}, "Split proposed"), h("span", {}, question.text)),
    h("button.primary", { onclick: review }, "Review"));
}

/** The classes below a parent, each followed by its own, with depth and number of objects. */
function outline(parentId = "", depth = 0) {
  return classes.filter((c) => c.parent_id === parentId).flatMap((c) => {
    const below = outline(c.id, depth + 1);
    const size = [c, ...below].reduce((sum, { object_ids }) => sum + object_ids.length, 0);
    return [{ ...c, depth, size }, ...below];
  });
}

function show() {
  const current = chosen();
  const key = (c) => [c.id, c.name, c.depth, c.size, c.leaf, c.id === current?.id, histories.get(c.id).at(-1)];
  keyed($("tree"), outline(), key, (c) => branch(c, c.id === current?.id));
  $("class").hidden = !current;
  if (!current) return fill($("tree"), empty("No classes yet", "The first object brings one."));
  const history = histories.get(current.id);
  keyed(heading, [current], (c) => [c.id, c.name, c.leaf], classHeading);
  keyed(charts, [history], () => [current.id, history.length, history.at(-1)], variability);
  const hidden = current.object_ids.length - memberLimit;
  fill(more, hidden > 0 && h("button.small", { onclick: () => choose(current.id, memberLimit + MEMBERS) }, `Show more of ${count(hidden, "other")}`));
  refreshMembers(version, shownIds());
}

function choose(id, limit) {
  chosenId = id;
  memberLimit = limit;
  show();
}

function branch(c, current) {
  const onclick = () => {
    choose(c.id, MEMBERS);
    heading.scrollIntoView({ block: "nearest", behavior: "smooth" });
  };
  const element = h("button.branch", { onclick, "aria-current": current },
    h("bdi.name", {}, c.name),
    c.leaf && lines(histories.get(c.id), ["score", "threshold"]),
    h("span.muted", {}, count(c.size, "object")));
  element.style.setProperty("--depth", c.depth);
  return element;
}

function classHeading({ id, name, leaf }) {
  const rename = () => askText("Name this class", { value: name }, (text) => change("rename_class", { class_name: id, name: text }));
  return h("div.heading", {},
    h("h2", {}, h("bdi", {}, name)),
    h("div.row", {},
      h("button.small", { onclick: rename }, "Rename"),
      leaf && h("button.small", { onclick: () => change("split_class", { class_name: id }) }, "Look for a split")));
}

function variability(history) {
  if (!history.length) return h("p.muted", {}, "Variability is measured for classes that hold objects.");
  return h("div.charts", {},
    chart(history, { score: "Split score", threshold: "threshold" }),
    chart(history, { eigenvalue_entropy: "Eigenvalue entropy", diagonal_entropy: "diagonal" }));
}
