// Starts the page and keeps it current. It polls, so it needs no more than patience when a node restarts.

import { complain, post, request } from "./api.js";
import { startClasses, updateClasses } from "./classes.js";
import { askText } from "./dialogs.js";
import { $, shown, sleep } from "./dom.js";
import { Gallery } from "./gallery.js";
import { startHealth, updateHealth } from "./health.js";
import { startLive, updateLive } from "./live.js";
import { openObject, updateObject } from "./object.js";
import { startQuestions, updateQuestions } from "./questions.js";
import { updateRecent } from "./recent.js";
import { startTeaching } from "./teach.js";

const POLL_MS = 300;
const HIDDEN_POLL_MS = 2000;
const gallery = new Gallery(openObject);
let state;

function render() {
  if (!state) return;
  const version = [state.run, state.counts.objects];
  $("namespace").textContent = state.namespace;
  updateLive(state, version);
  updateQuestions(state);
  updateRecent(state, version);
  updateClasses(state, version);
  updateHealth(state);
  updateObject([version, state.counts.classes]);
  if (shown($("objects"))) gallery.update(version);
}

function turnPage() {
  const links = [...document.querySelectorAll("nav a")];
  const current = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) link.setAttribute("aria-current", link === current && "page");
  document.body.dataset.page = current.hash.slice(1);
  render();
}

const logIn = (token) => post("login", { token }).catch(complain);

async function poll() {
  for (;;) {
    const problem = await request("api/state").then(async (response) => void (state = await response.json())).catch((error) => error);
    $("banner").hidden = !problem;
    document.body.classList.toggle("stale", Boolean(problem));
    if (!problem) render();
    else $("banner").textContent = problem.status === 401 ? problem.message : `${problem.message} Trying again…`;
    if (problem?.status === 401) await askText("Enter the console’s token", { label: "Token", verb: "Open", type: "password" }, logIn);
    await sleep(document.hidden ? HIDDEN_POLL_MS : POLL_MS);
  }
}

$("objects").append(gallery.element);
addEventListener("hashchange", turnPage);
turnPage();
startLive();
startTeaching();
startQuestions();
startClasses();
startHealth();
poll();
