// Shows the view that the address names, and hands it the keys.

import * as analyse from "./analyse.js";
import { $, ask, catalogue, fillSelect } from "./common.js";
import * as play from "./play.js";
import * as replay from "./replay.js";
import * as reports from "./reports.js";

const views = { play, analyse, replay, reports };
let current = "play";

// Runs that are still going add networks and reports, so the lists are read anew for each view.
async function refreshCatalogue() {
  const isFirst = !catalogue.players;
  Object.assign(catalogue, await ask("catalogue"));
  fillSelect($("#network"), catalogue.networks);
  if (!isFirst) return;
  fillSelect($("#rounds"), catalogue.rounds);
  for (const select of document.querySelectorAll(".players")) {
    fillSelect(select, catalogue.players);
    select.value = "puct";
  }
}

async function route() {
  const [name, query] = location.hash.slice(1).split("?");
  views[current].stop?.();
  current = Object.hasOwn(views, name) ? name : "play";
  $("#error").textContent = "";
  for (const view of Object.keys(views)) {
    $(`#${view}`).hidden = view !== current;
    $(`nav a[href^="#${view}"]`).ariaCurrent = view === current ? "page" : null;
  }
  scrollTo(0, 0);
  const opening = views[current];
  await refreshCatalogue();
  if (opening === views[current]) await opening.open(Object.fromEntries(new URLSearchParams(query)));
}

function press(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("select, textarea, input:not([type=radio])")) return;
  const buttons = [...document.querySelectorAll(`#${current} [data-key]`)];
  const button = buttons.find(({ dataset }) => dataset.key.toLowerCase() === key.toLowerCase());
  if (button?.checkVisibility()) button.click();
  if (button || views[current].press?.(key)) event.preventDefault();
}

function setTheme(theme) {
  document.documentElement.style.colorScheme = localStorage.theme = theme;
}

$("#theme").onclick = () => {
  const isDark = localStorage.theme ? localStorage.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  setTheme(isDark ? "light" : "dark");
};
$(".settings").onchange = () => current !== "play" && route();
$("#error").onclick = ({ target }) => (target.textContent = "");
addEventListener("unhandledrejection", ({ reason }) => ($("#error").textContent = reason.message));
addEventListener("keydown", press);
addEventListener("hashchange", ({ newURL }) => {
  // The view that is being left may have written its own state to the address just now.
  history.replaceState(null, "", newURL);
  return route();
});
setTheme(localStorage.theme ?? "");
route();
