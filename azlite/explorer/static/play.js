// A game of one's own. It is a seed or a round and the columns so far, and the server works out the rest.

import { Board, pause } from "./board.js";
import { $, address, ask, askForReview, element, number, positionOf, remember, roughly, search, startOf, turns, worstMoves } from "./common.js";

const NEW_SEEDS = 0x1000_0000; // Below every seed that an evaluation uses unasked.
const board = new Board($("#play .stage"), drop);
const begin = turns();
const beginAutoplay = turns();
let start, state, isAsking;

const game = () => ({ ...start, columns: state.columns });
const hasEnded = () => state.over || state.stopped;

// Goes to the game that the server makes of this question. Returns whether nothing interrupted it.
async function go(question, { from = start, speed = 0 } = {}) {
  const isCurrent = begin();
  const before = state;
  isAsking = true;
  const answer = await ask("game", { ...from, ...question }).finally(() => (isAsking = false));
  if (!isCurrent()) return false;
  [start, state] = [from, answer];
  remember("play", game());
  $("#game-title").textContent = state.title;
  $("#play .score-label").textContent = `Score · move ${state.columns.length + !hasEnded()}`;
  $("#advice").textContent = "";
  $("#result").hidden = true;
  $("#study").href = address("analyse", positionOf(state));
  $("#study").hidden = $("#hint").disabled = $("#auto").disabled = $("#once").disabled = hasEnded();
  $("#undo").disabled = !state.columns;
  if (speed && !(await board.animate(before, state.steps, speed))) return false;
  board.show(state, state.over ? "Game over" : state.stopped ? "No moves left" : "");
  if (hasEnded()) await showResult(isCurrent);
  return isCurrent();
}

async function showResult(isCurrent) {
  const { moves } = await askForReview(game());
  if (!isCurrent()) return;
  $("#final").textContent = `${number(state.score)} points in ${moves.length} moves`;
  $("#worst").replaceChildren(...worstMoves(moves, game(), 3));
  $("#review").href = address("replay", game());
  $("#save").hidden = !state.over;
  $("#result").hidden = false;
}

function drop(column) {
  stop();
  if (!state || isAsking || hasEnded()) return;
  if (state.legal.includes(column)) return go({ columns: state.columns + column }, { speed: 1 });
  $("#advice").textContent = `Column ${column + 1} is full.`;
}

const playerMoves = (speed) => go({ columns: state.columns, player: $("#stand-in").value, ...search() }, { speed });

export function stop() {
  beginAutoplay();
  $("#auto").ariaPressed = false;
}

$("#auto").onclick = async () => {
  if ($("#auto").ariaPressed === "true") return stop();
  const isRunning = beginAutoplay();
  $("#auto").ariaPressed = true;
  try {
    while (isRunning() && !hasEnded() && (await playerMoves(2))) await pause(80);
  } finally {
    if (isRunning()) stop();
  }
};

$("#hint").onclick = async () => {
  stop();
  const asked = state;
  const { column, points } = await ask("hint", { ...positionOf(state), ...search() });
  if (asked !== state) return;
  board.show(state);
  board.aimAt(column);
  board.caption(points, column);
  $("#advice").textContent =
    `Column ${column + 1}, with about ${number(roughly(points[column]))} points to come. Under the others is what each would lose.`;
};

$("#save").onclick = async () => {
  const record = new Blob([JSON.stringify(await ask("record", game()))], { type: "application/json" });
  element("a", { href: URL.createObjectURL(record), download: `drop7-${state.score}.json` }).click();
};

$("#once").onclick = () => {
  stop();
  return playerMoves(1);
};

$("#undo").onclick = () => {
  stop();
  return go({ columns: state.columns.slice(0, -1) });
};

// A new game gets a new address, so that Back returns to the old one.
$("#new").onclick = () => (location.hash = "play");

$("#start").onsubmit = (event) => {
  event.preventDefault();
  document.activeElement.blur();
  location.hash = address("play", startOf(event.target.start.value));
};

const newSeed = () => Math.floor(Math.random() * NEW_SEEDS);

export async function open({ columns = "", round, seed = newSeed() }) {
  try {
    await go({ columns }, { from: round ? { round } : { seed: Number(seed) } });
  } finally {
    // A faulty address gets its error, and a game to play all the same.
    if (!state) await go({}, { from: { seed: newSeed() } });
  }
}

export function press(key) {
  if (/^[1-7]$/.test(key)) drop(key - 1);
  else if (key === "ArrowDown") drop(board.aim);
  else if (key === "ArrowLeft") board.aimAt(board.aim - 1);
  else if (key === "ArrowRight") board.aimAt(board.aim + 1);
  else return false;
  return true;
}
