// One question at a time, answered by a key or a tap.

import { change } from "./api.js";
import { $, empty, fill, h, keyed, nameOf, picture, shown } from "./dom.js";

// A press meant for a question that another operator has just answered must not land on the next.
const SETTLE_MS = 400;
const panel = $("question");
const position = h("span.muted");
const answered = new Set();
let open = [];
let currentId;

export function startQuestions() {
  document.addEventListener("keydown", (event) => {
    const typing = event.target.matches("input:not([type=checkbox]), select") || document.querySelector("dialog[open]");
    if (typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey || !shown(panel)) return;
    const key = [...panel.querySelectorAll("kbd")].find((kbd) => kbd.textContent === event.key.toUpperCase());
    if (!key) return;
    event.preventDefault();
    key.closest("button, label").click();
  });
}

const isSplit = (question) => question.kind === "split";

export function updateQuestions({ questions }) {
  for (const id of answered) if (!questions.some((question) => question.id === id)) answered.delete(id);
  // A split can wait for days, and so should not stand before a question about what is in view.
  open = [...questions].sort((a, b) => isSplit(a) - isSplit(b));
  showQuestion(currentId);
}

const waiting = () => open.filter((question) => !answered.has(question.id));

/** Show the question with this id, or else the first. */
export function showQuestion(id) {
  const questions = waiting();
  const place = Math.max(0, questions.findIndex((question) => question.id === id));
  const question = questions[place];
  $("question-count").textContent = questions.length;
  $("question-count").hidden = !question;
  document.title = question ? `(${questions.length}) Follower` : "Follower";
  position.textContent = questions.length > 1 ? `Question ${place + 1} of ${questions.length}` : "Question";
  currentId = question?.id;
  // A renaming or a merge changes an open question's words and options, which need a new card.
  const key = () => [question?.id, question?.text, question?.options.map((option) => option.id)];
  keyed(panel, [question], key, () => (question ? card(question) : empty("No questions", "The robot asks here when it is unsure.")));
  panel.querySelector(".skip")?.toggleAttribute("hidden", questions.length < 2);
}

function skip() {
  const questions = waiting();
  showQuestion(questions[questions.findIndex((question) => question.id === currentId) + 1]?.id);
}

const keyButton = (selector, key, text, onclick) => h(selector, { onclick }, text, h("kbd", {}, key));

function card(question) {
  const fields = h("fieldset", { disabled: true });
  setTimeout(() => (fields.disabled = false), SETTLE_MS);
  const answer = async (verdict, { object_ids = [], names = [] } = {}) => {
    fields.disabled = true;
    if (await change("answer", { question_id: question.id, verdict, object_ids, names })) answered.add(question.id);
    fields.disabled = false;
    showQuestion(currentId);
  };
  return fill(fields,
    h("div.heading", {}, position, keyButton("button.small.skip", "S", "Skip", skip)),
    isSplit(question) ? splitChoices(question, answer) : objectChoices(question, answer));
}

function objectChoices({ text, encounter_id, options, kind, subject_id, subject_name }, answer) {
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
      picture(option.encounter_ids[0]),
      h("span.row", {}, nameOf(option), h("kbd", {}, String(place + 1)))));
  several.onchange = () => {
    for (const button of buttons) {
      button.classList.remove("chosen");
      button.removeAttribute("aria-pressed");
    }
    confirm.hidden = !several.checked;
    confirm.disabled = true;
  };
  several.onchange();
  const subject = kind === "merge" ? nameOf({ id: subject_id, name: subject_name }) : h("b", {}, "This");
  return [
    h("h2", {}, text),
    h("div.compare", {}, h("div.tile.asked", {}, picture(encounter_id), subject), buttons),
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
    h("input", { placeholder: option.name, dir: "auto", autocomplete: "off", "aria-label": `Name of class ${place + 1}` }));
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
      h("div.group", {}, h("div.strip", {}, option.encounter_ids.slice(0, 6).map((id) => picture(id))), inputs[place]))),
    h("div.answers", {},
      keyButton("button.primary", "Y", "Accept the split", accept),
      keyButton("button", "N", "Keep as one", () => answer("refuse")),
      keyButton("button", "C", "Can’t tell", () => answer("cant_tell"))),
  ];
}
