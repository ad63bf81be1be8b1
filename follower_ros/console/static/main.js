// Starts the page and keeps it current. It polls, so it needs no more than patience when a node restarts.

import { complain, dismissOlderNotice, post, request } from "./api.js";
import { startClasses, updateClasses } from "./classes.js";
import { askText, updateDialogs } from "./dialogs.js";
import { $, shown, sleep } from "./dom.js";
import { Gallery, reloadChooser } from "./gallery.js";
import { startHealth, updateHealth } from "./health.js";
import { guardPresses } from "./input.js";
import { startLive, updateLive } from "./live.js";
import { followAddress, updateObject } from "./object.js";
import { startPlaces, updatePlaces } from "./places.js";
import { startQuestions, updateQuestions } from "./questions.js";
import { updateRecent } from "./recent.js";
import { note, openObject, route } from "./route.js";
import { startTeaching } from "./teach.js";

const POLL_MS = 300;
const HIDDEN_POLL_MS = 2000;
const gallery = new Gallery(openObject, { suggesting: true, onFilter: note });
let state;
let erasures;

function render() {
  if (!state) return;
  followAddress();
  const version = [state.run, state.counts.objects];
  $("namespace").textContent = state.namespace;
  if (erasures !== undefined && erasures !== state.counts.erasures) {
    dismissOlderNotice();
    reloadChooser();
  }
  erasures = state.counts.erasures;
  // A page that is not shown is emptied, so that it keeps nothing that is forgotten meanwhile.
  updateLive(state, version);
  updateQuestions(state);
  updateRecent(state, version);
  updatePlaces(version);
  updateClasses(state, version);
  updateHealth(state);
  updateObject([version, state.counts.classes]);
  updateDialogs([version, state.counts.classes]);
  if (shown($("objects"))) gallery.update(version);
  else gallery.clear();
}

function turnPage() {
  const links = [...document.querySelectorAll("nav a")];
  const current = links.find((link) => link.hash === `#${route().page}`) ?? links[0];
  for (const link of links) link.setAttribute("aria-current", link === current && "page");
  document.body.dataset.page = current.hash.slice(1);
  gallery.filterBy(route());
  render();
}

const logIn = (token) => post("login", { token }).catch(complain);

async function poll() {
  for (;;) {
    const requested = performance.now();
    const problem = await request("api/state").then(async (response) => void (state = { ...await response.json(), requested })).catch((error) => error);
    // Loading the page again leaves no picture or name behind the prompt for the token.
    if (problem?.status === 401 && state) return location.reload();
    document.body.classList.toggle("locked", problem?.status === 401);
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
guardPresses();
turnPage();
startLive();
startTeaching();
startQuestions();
startPlaces();
startClasses();
startHealth();
poll();
