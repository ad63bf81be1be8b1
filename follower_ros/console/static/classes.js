// The class tree, how varied each class has been, and the splits that wait for an answer.

import { call, change, find, refresher } from "./api.js";
import { chart, lines } from "./chart.js";
import { askText } from "./dialogs.js";
import { $, count, empty, fill, h, keyed, shown } from "./dom.js";
import { showTiles } from "./gallery.js";
import { means } from "./input.js";
import { showQuestion } from "./questions.js";
import { openObject } from "./route.js";
import { offerUndo } from "./undo.js";

const MEMBERS = 18;
const [heading, charts, members, more] = [h("div"), h("div"), h("div.grid"), h("div.row.end")];
let classes = [];
let histories = new Map();
let chosenId;
let memberLimit = MEMBERS;
let version;

export function startClasses() {
  fill($("class"), heading, charts, members, more);
}

const chosen = () => classes.find((c) => c.id === chosenId) ?? classes.find((c) => c.object_ids.length) ?? classes.find((c) => c.leaf);
const membersOf = ({ id, object_ids }) => [...object_ids, ...classes.filter((c) => c.parent_id === id).flatMap(membersOf)];
const shownIds = () => (chosen() ? membersOf(chosen()).slice(0, memberLimit) : []);

const refreshTree = refresher(5, async () => {
  const tree = await call("get_classes", { with_history: true }).catch((error) => {
    clear();
    fill($("tree"), empty("Cannot show the classes", error.message));
    throw error;
  });
  classes = tree.classes;
  histories = new Map(classes.map((c) => [c.id, []]));
  for (const point of tree.variability) histories.get(point.class_id)?.push(point);
  show();
});

const refreshUndo = refresher(5, () => offerUndo($("undo-class"), $("undo-class-text")));

const refreshMembers = refresher(5, async () => {
  const objects = await Promise.all(shownIds().map(find));
  showTiles(members, objects.filter(Boolean), openObject, true);
});

function clear() {
  classes = [];
  $("class").hidden = $("undo-class").disabled = true;
  for (const element of [$("tree"), $("undo-class-text"), heading, charts, members, more]) fill(element);
  refreshMembers.reset();
  refreshUndo.reset();
}

export function updateClasses(state, objectsVersion) {
  if (!shown($("classes"))) {
    fill($("proposals"));
    refreshTree.reset();
    return clear();
  }
  version = objectsVersion;
  keyed($("proposals"), state.questions.filter((q) => q.kind === "split"), (q) => [q.id, q.text], proposal);
  refreshTree(state.run, state.counts);
  refreshUndo(state.run, state.counts);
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
  return classes.filter((c) => c.parent_id === parentId).flatMap((c) => [{ ...c, depth, size: membersOf(c).length }, ...outline(c.id, depth + 1)]);
}

function show() {
  const current = chosen();
  const key = (c) => [c.id, c.name, c.depth, c.size, c.leaf, c.id === current?.id, histories.get(c.id).at(-1)];
  keyed($("tree"), outline(), key, (c) => branch(c, c.id === current?.id));
  $("class").hidden = !current;
  if (!current) {
    for (const element of [heading, charts, members]) fill(element);
    return fill($("tree"), empty("No classes yet", "The first object brings one."));
  }
  const history = histories.get(current.id);
  const size = membersOf(current).length;
  means(heading, `${current.id} ${!size}`);
  keyed(heading, [{ ...current, size }], (c) => [c.id, c.name, c.leaf, !size], classHeading);
  keyed(charts, [history], () => [current.id, history.length, history.at(-1)], variability);
  const hidden = size - memberLimit;
  fill(more, hidden > 0 && h("button.small.repeats", { onclick: () => choose(current.id, memberLimit + MEMBERS) }, `Show more of ${count(hidden, "other")}`));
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

function classHeading({ id, name, leaf, size }) {
  const exists = async () => (await call("get_classes", { with_history: false })).classes.some((c) => c.id === id);
  const rename = () => askText("Name this class", { value: name, exists }, (text) => change("rename_class", { class_name: id, name: text }));
  return h("div.heading", {},
    h("h2", {}, h("bdi", {}, name)),
    h("div.row", {},
      h("button.small", { onclick: rename }, "Rename"),
      size
        ? leaf && h("button.small", { onclick: () => change("split_class", { class_name: id }) }, "Look for a split")
        : h("button.small.danger", { onclick: () => change("delete_class", { class_name: id }) }, "Delete")));
}

function variability(history) {
  if (!history.length) return h("p.muted", {}, "Variability is measured for classes that hold objects.");
  return h("div.charts", {},
    chart(history, { score: "Split score", threshold: "threshold" }),
    chart(history, { eigenvalue_entropy: "Eigenvalue entropy", diagonal_entropy: "diagonal" }));
}
