// One question at a time, answered by a key or a tap.

import { change } from "./api.js";
import { $, count, empty, fill, h, keyed, nameOf, picture, shown, sleep } from "./dom.js";
import { settle, SETTLE_MS, useShortcuts } from "./input.js";
import { isDown } from "./nodes.js";
import { withSuggestion } from "./suggestion.js";

const CLOSED_NOTE_MS = 3000;
const EAGER_PICTURES = 6; // of each part of a split; the rest load as they are scrolled to
const panel = $("question");
const position = h("span.muted");
const answered = new Map(); // when each of this page's answers was taken, until the state knows it too
const typedNames = new Map(); // by part of a split, so that they outlast a change of its members
const skipped = new Map(); // when each was skipped, so that it waits behind the others
let open = [];
let run;
let stopped = [];
let current = null;
let answering = false;
let closedAt = null; // when the question on show was closed, by anything but this page's answer
let closedId;

export function startQuestions() {
  // Beside the Teach form, a letter is an answer only after a click or a Tab into the question.
  useShortcuts(panel, () => shown(panel) && (!shown($("live")) || panel.contains(document.activeElement)));
}

const isSplit = (question) => question.kind === "split";
const waiting = () => open.filter(({ id }) => !answered.has(id)).sort((a, b) => (skipped.get(a.id) ?? 0) - (skipped.get(b.id) ?? 0));
const inSight = () => shown(panel) && !document.hidden;

export function updateQuestions(state) {
  for (const [id, at] of answered) if (at < state.requested) answered.delete(id);
  // A split can wait for days, and so should not stand before a question about what is in view.
  open = [...state.questions].sort((a, b) => isSplit(a) - isSplit(b));
  for (const id of typedNames.keys()) if (!open.some((q) => q.options.some((option) => option.id === id))) typedNames.delete(id);
  stopped = ["recognition", "restructuring"].filter((name) => isDown(state, name));
  // The next question must not slide under a finger that is aimed at this one.
  const isWaiting = (wanted) => waiting().some(({ id }) => id === wanted);
  // One that went with a node comes back with it, and is not closed.
  const restarted = stopped.length || run !== state.run;
  run = state.run;
  if (current && !answering && !restarted && !isWaiting(current.id)) [closedAt, closedId] = [performance.now(), current.id];
  if (closedAt !== null && isWaiting(closedId)) return showQuestion(closedId);
  if (!inSight() || (!waiting().length && performance.now() - closedAt > CLOSED_NOTE_MS)) closedAt = null;
  render(current?.id);
}

/** Show the question with this id, or else the first. */
export function showQuestion(id) {
  closedAt = null;
  render(id);
}

function render(id) {
  const questions = waiting();
  Object.assign($("question-count"), { textContent: questions.length, hidden: !questions.length });
  document.title = questions.length ? `(${questions.length}) Follower` : "Follower";
  if (answering) return;
  const place = Math.max(0, questions.findIndex((question) => question.id === id));
  current = closedAt === null ? questions[place] : null;
  position.textContent = questions.length > 1 ? `Question ${open.filter(({ id }) => !answered.has(id)).indexOf(questions[place]) + 1} of ${questions.length}` : "Question";
  const focused = panel.contains(document.activeElement) && document.activeElement;
  if (!inSight()) fill(panel);
  else if (current) keyed(panel, [current], (q) => [q.id, q.text, q.subject_name, q.subject_suggestion, q.options], card);
  else if (closedAt !== null) keyed(panel, [questions.length], (left) => ["closed", left > 0], closedNote);
  else keyed(panel, [stopped], (names) => names, noQuestions);
  if (focused && !focused.isConnected) (focused.id && $(focused.id) || panel).focus({ preventScroll: true });
  panel.querySelector(".skip")?.toggleAttribute("hidden", questions.length < 2);
}

function noQuestions([node]) {
  if (!node) return empty("No questions", "The robot asks here when it is unsure.");
  return empty("Questions may be missing", `The robot’s ${node} node is not running. Its open questions come back with it.`);
}

function closedNote(left) {
  const note = empty("That question is closed", "Someone else answered it, or it no longer applies.");
  if (left) note.append(keyButton("button.primary", "S", "Next question", () => showQuestion()));
  settle(note);
  return note;
}

function skip() {
  skipped.set(current.id, performance.now());
  showQuestion();
}

const keyButton = (selector, key, text, onclick) => h(selector, { onclick }, text, h("kbd", {}, key));

function card(question) {
  const fields = h("fieldset");
  let ready = false;
  const enable = (enabled) => {
    ready = enabled;
    for (const control of fields.querySelectorAll(".answers button, .option")) control.setAttribute("aria-disabled", !enabled);
  };
  const answer = async (verdict, { object_ids = [], names = [] } = {}) => {
    if (!ready) return;
    enable(false);
    answering = true;
    const shown = question.options.flatMap((option) => option.encounter_ids);
    const taken = await change("answer", { question_id: question.id, verdict, object_ids, names, shown }, isSplit(question));
    answering = false;
    if (!taken) return enable(true);
    answered.set(question.id, performance.now());
    showQuestion();
  };
  fill(fields,
    h("div.heading", {}, position, keyButton("button.small.skip.repeats", "S", "Skip", skip)),
    isSplit(question) ? splitChoices(question, answer) : objectChoices(question, answer));
  // It takes answers once its pictures have been there for a moment.
  enable(false);
  const pictures = [...fields.querySelectorAll("img[loading=eager]")];
  Promise.allSettled(pictures.map((image) => image.decode())).then(() => sleep(SETTLE_MS)).then(() => enable(true));
  return fields;
}

function objectChoices({ text, encounter_id, options, kind, subject_id, subject_name, subject_suggestion }, answer) {
  const single = options.length === 1;
  const several = h("input", { type: "checkbox" });
  const chosen = () => options.filter((_, place) => buttons[place].classList.contains("chosen")).map((option) => option.id);
  const confirm = keyButton("button.primary", "Y", "These are all it", () => answer("same", { object_ids: chosen() }));
  const choose = (option, button) => {
    if (!several.checked) return answer("same", { object_ids: [option.id] });
    button.setAttribute("aria-pressed", button.classList.toggle("chosen"));
    confirm.disabled = !chosen().length;
  };
  const buttons = options.map((option, place) =>
    h("button.tile.option", { onclick: () => choose(option, buttons[place]) },
      picture(option.encounter_ids[0], 0, "eager"),
      h("span.row", {}, nameOf(option), h("kbd", {}, String(place + 1))),
      option.ignored && h("span.muted", {}, "ignored, and then so is this")));
  several.onchange = () => {
    for (const button of buttons) {
      button.classList.remove("chosen");
      button.removeAttribute("aria-pressed");
    }
    confirm.hidden = !several.checked;
    confirm.disabled = true;
  };
  several.onchange();
  const subject = { id: subject_id, name: subject_name, suggestion: subject_suggestion };
  const asked = h("div.tile.asked", {}, picture(encounter_id, 0, "eager"), kind === "merge" ? nameOf(subject) : h("b", {}, "This"));
  return [
    h("h2", {}, text),
    h("div.compare", {}, withSuggestion(asked, kind === "merge" ? subject : {}), buttons.map((button, place) => withSuggestion(button, options[place]))),
    h("div.answers", {},
      single ? keyButton("button.primary", "Y", "Yes, the same", () => answer("same")) : confirm,
      keyButton("button", "N", single ? "No" : "None of these", () => answer("none")),
      keyButton("button", "X", "Not an object", () => answer("not_an_object")),
      keyButton("button", "C", "Can’t tell", () => answer("cant_tell"))),
    !single && h("label.row.muted", {}, several, "More than one is the same", h("kbd", {}, "M")),
  ];
}

function splitChoices({ text, options }, answer) {
  const reasonAt = text.lastIndexOf("?") + 1;
  const inputs = options.map((option, place) =>
    h("input", {
      id: `name-${option.id}`, value: typedNames.get(option.id) ?? "", placeholder: option.name, dir: "auto", autocomplete: "off",
      oninput: (event) => typedNames.set(option.id, event.target.value), "aria-label": `Name of class ${place + 1}`,
    }));
  const accept = () => answer("accept", { names: inputs.map((input) => input.value.trim() || input.placeholder) });
  for (const [place, input] of inputs.entries()) {
    input.onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      if (inputs[place + 1]) inputs[place + 1].focus();
      else accept();
    };
  }
  return [
    h("div", {}, h("h2", {}, text.slice(0, reasonAt)), h("p.muted", {}, text.slice(reasonAt))),
    h("div.groups", {}, options.map((option, place) =>
      h("div.group", {},
        h("div.strip", {}, option.encounter_ids.map((id, number) => picture(id, 0, number < EAGER_PICTURES ? "eager" : "lazy"))),
        h("label.part", {}, h("span.muted", {}, count(option.encounter_ids.length, "object")), inputs[place])))),
    h("div.answers", {},
      keyButton("button.primary", "Y", "Accept the split", accept),
      keyButton("button", "N", "Keep as one", () => answer("refuse")),
      keyButton("button", "C", "Can’t tell", () => answer("cant_tell"))),
  ];
}
