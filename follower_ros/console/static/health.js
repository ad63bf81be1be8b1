// Node health, the robot's figures, and the controls that concern all of it.

import { call, change, refresher } from "./api.js";
import { forget } from "./dialogs.js";
import { $, h, keyed, shown } from "./dom.js";
import { means } from "./input.js";
import { nodesOf, OK } from "./nodes.js";
import { setTeachSeconds } from "./teach.js";
import { offerUndo } from "./undo.js";

const LEVELS = ["ok", "warning", "error", "silent"];
const [effort, pause] = [$("effort"), $("pause")];
let paused = false;
let robotsEffort = 0;
let sliding = false;

export function startHealth() {
  effort.oninput = () => {
    sliding = true;
    showEffort(effort.valueAsNumber);
  };
  effort.onchange = async () => {
    const wanted = effort.valueAsNumber;
    if (await change("set_effort", { effort: wanted })) robotsEffort = wanted;
    if (effort.valueAsNumber !== wanted) return;
    sliding = false;
    showEffort(robotsEffort);
  };
  // A slider that is let go where it began sends no change.
  effort.onpointerup = effort.onpointercancel = () => (sliding &&= effort.valueAsNumber !== robotsEffort);
  pause.onclick = () => change("pause", { paused: !paused });
  $("forget-all").onclick = () => forget("");
}

function showEffort(value) {
  effort.value = value;
  $("effort-value").value = value.toFixed(2);
}

const refreshStatus = refresher(3, async () => {
  const status = await call("status").catch((error) => {
    $("figures").replaceChildren();
    throw error;
  });
  ({ paused, effort: robotsEffort } = status);
  setTeachSeconds(status.teach_seconds);
  means(pause, paused);
  Object.assign(pause, { hidden: false, textContent: paused ? "Resume learning" : "Pause learning" });
  pause.classList.toggle("attention", paused);
  effort.disabled = false;
  if (!sliding) showEffort(robotsEffort);
  const figures = [
    ["Objects", status.objects.toLocaleString("en")],
    ["Encounters kept", status.encounters.toLocaleString("en")],
    ["Answers", status.answers.toLocaleString("en")],
    ["Store", `${(status.store_bytes / 2 ** 20).toFixed(1)} MB`],
  ];
  keyed($("figures"), figures, (pair) => pair, ([name, value]) => h("div.card", {}, h("b", {}, value), h("span.muted", {}, name)));
});

const refreshUndo = refresher(3, () => offerUndo($("undo"), $("undo-text")));

export function updateHealth(state) {
  refreshStatus(state.run, state.counts.objects);
  const nodes = nodesOf(state);
  const troubled = nodes.filter((node) => node.level !== OK).length;
  Object.assign($("trouble-count"), { textContent: troubled, hidden: !troubled });
  if (!shown($("health"))) {
    $("undo").disabled = true;
    $("undo-text").textContent = "";
    return refreshUndo.reset();
  }
  refreshUndo(state.run, state.counts);
  keyed($("nodes"), nodes, (node) => [node.name, node.level, node.message, node.values], nodeCard);
}

function nodeCard({ name, level, message, values }) {
  const word = LEVELS[level] ?? "error";
  return h("div.card.node", {},
    h("div.heading", {}, h("h3", {}, name), h(`span.level.${word}`, {}, word)),
    h("p", {}, message),
    h("dl", {}, Object.entries(values).map(([key, value]) => h("div", {}, h("dt", {}, key.replaceAll("_", " ")), h("dd", {}, value)))));
}
