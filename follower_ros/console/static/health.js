// Node health, the robot's figures, and the controls that concern all of it.

import { call, change, refresher } from "./api.js";
import { forget } from "./dialogs.js";
import { $, h, keyed, shown } from "./dom.js";
import { isCamera } from "./live.js";
import { setTeachSeconds } from "./teach.js";

const SILENT_SECONDS = 6;
const LEVELS = ["ok", "warning", "error", "silent"];
const [OK, SILENT] = [0, 3];
const SINGLE_NODES = ["recognition", "restructuring", "operator"];
let paused = false;

export function startHealth() {
  const effort = $("effort");
  effort.oninput = () => ($("effort-value").value = effort.valueAsNumber.toFixed(2));
  effort.onchange = () => change("set_effort", { effort: effort.valueAsNumber });
  $("pause").onclick = () => change("pause", { paused: !paused });
  $("undo").onclick = () => change("undo", { operation_id: "" });
  $("forget-all").onclick = () => forget("");
}

const refreshStatus = refresher(3, async () => {
  const status = await call("status");
  paused = status.paused;
  setTeachSeconds(status.teach_seconds);
  Object.assign($("pause"), { hidden: false, textContent: paused ? "Resume learning" : "Pause learning" });
  $("pause").classList.toggle("attention", paused);
  if (!$("effort").matches(":active")) {
    $("effort").value = status.effort;
    $("effort").oninput();
  }
  const figures = [
    ["Objects", status.objects.toLocaleString("en")],
    ["Encounters kept", status.encounters.toLocaleString("en")],
    ["Answers", status.answers.toLocaleString("en")],
    ["Store", `${(status.store_bytes / 2 ** 20).toFixed(1)} MB`],
  ];
  keyed($("figures"), figures, (pair) => pair, ([name, value]) => h("div.card", {}, h("b", {}, value), h("span.muted", {}, name)));
});

export function updateHealth(state) {
  refreshStatus(state.run);
  const nodes = nodesOf(state);
  const troubled = nodes.filter((node) => node.level !== OK).length;
  Object.assign($("trouble-count"), { textContent: troubled, hidden: !troubled });
  if (shown($("health"))) keyed($("nodes"), nodes, (node) => [node.name, node.level, node.message, node.values], nodeCard);
}

/** Every node that has reported, and those that should have. Cameras may go by any name. */
function nodesOf({ health, namespace }) {
  const silent = (name, message) => ({ name, level: SILENT, message, values: {} });
  const nodes = health.map((node) => (node.age > SILENT_SECONDS ? silent(node.name, "It has stopped reporting.") : node));
  const heard = health.map((node) => node.name.split("/").at(-1));
  const missing = [...SINGLE_NODES, ...(health.some(isCamera) ? [] : ["embedding"])].filter((name) => !heard.includes(name));
  nodes.push(...missing.map((name) => silent(`${namespace.replace(/\/$/, "")}/${name}`, "It has not reported. Is it running?")));
  return nodes.sort((a, b) => a.name.localeCompare(b.name));
}

function nodeCard({ name, level, message, values }) {
  const word = LEVELS[level] ?? "error";
  return h("div.card.node", {},
    h("div.heading", {}, h("h3", {}, name), h(`span.level.${word}`, {}, word)),
    h("p", {}, message),
    h("dl", {}, Object.entries(values).map(([key, value]) => h("div", {}, h("dt", {}, key.replaceAll("_", " ")), h("dd", {}, value)))));
}
