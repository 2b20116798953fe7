// Steps through a game that the search has reviewed.

import { Board, pause } from "./board.js";
import { $, address, ask, askForReview, catalogue, fillSelect, positionOf, post, remember, roughly, search, signed, startOf, turns, worstMoves } from "./common.js";
import { drawGraph } from "./graph.js";

const board = new Board($("#replay .stage"));
const begin = turns();
const beginRun = turns();
const uploads = [];
let source, shown, review, moveCursor;
let at = 0;

export async function open({ move = 0, ...wanted }) {
  const isCurrent = begin();
  if (!Object.keys(wanted).length) wanted = { seed: 1, player: "puct" };
  fillSelect($("#file"), [["Choose a file…", ""], ...uploads, ...catalogue.games]);
  const key = JSON.stringify([address("replay", wanted), search()]);
  if (key !== shown) {
    const file = wanted.file ?? (catalogue.rounds.includes(wanted.round) ? null : wanted.round);
    const contents = file ? await ask("contents", { file }) : { games: [] };
    if (contents.round) wanted = { round: file, ...(wanted.columns ? { columns: wanted.columns } : { player: wanted.player ?? "puct" }) };
    const answer = await askForReview(wanted);
    if (!isCurrent()) return;
    [source, shown, review] = [wanted, key, answer];
    showSource(file, contents);
    showReview();
  }
  seek(Number(move) || 0);
}

function showSource(file, { games, round }) {
  $("#file").value = file ?? "";
  if ($("#file").selectedIndex < 0) $("#file").selectedIndex = 0;
  fillSelect($("#game"), games.map((title, index) => [title, index]));
  Object.assign($("#game"), { value: source.game ?? 0, hidden: games.length < 2 });
  Object.assign($("#play-round"), { hidden: !round, href: address("play", { round: file }) });
  if (source.player) {
    $("#watch").start.value = source.round ?? source.seed;
    $("#watch").player.value = source.player;
  }
}

function showReview() {
  const { title, moves, switches } = review;
  $("#replay-title").textContent = title;
  moveCursor = drawGraph($("#graph"), review, seek);
  $("#scrub").max = moves.length;
  $("#switches").hidden = !switches.length;
  $("#switch-count").textContent = `◆ ${switches.length} ${switches.length > 1 ? "switches" : "switch"}`;
  $("#mistakes").replaceChildren(...worstMoves(moves, source, 3));
  $("#reviewer").textContent = `Reviewed by ${review.search}.`;
  $("#story").hidden = $("#transport").hidden = false;
}

function show(index) {
  const { moves, switches, end } = review;
  at = Math.max(0, Math.min(moves.length, index));
  const move = moves[at];
  $("#scrub").value = at;
  moveCursor(at);
  $("#inspect").hidden = !move;
  $("#last-switch").disabled = !switches.some((other) => other < at);
  $("#next-switch").disabled = !switches.some((other) => other > at);
  $("#replay .score-label").textContent = `Score · move ${Math.min(at + 1, moves.length)} of ${moves.length}`;
  $("#comment").textContent = move ? comment(move) : "";
  if (!move) return board.show(end, end.over ? "Game over" : "Stopped here");
  $("#inspect").href = address("analyse", positionOf(move));
  board.show(move);
  board.aimAt(move.column);
  board.caption(move.points, move.best, { [move.column]: " ▲" });
}

function comment({ column, best, mistake, luck }) {
  const choice = review.switches.includes(at) ? "◆ The gate switched to" : "▲ Played";
  const verdict = column === best ? "as the search would" : `${signed(-roughly(mistake) || 0)} against column ${best + 1}`;
  return `${choice} column ${column + 1}, ${verdict}. Luck:\u00a0${signed(roughly(luck))}.`;
}

// Browsers limit how often the address may change, so a drag or a held key writes it once, at the end.
let rememberLater;
function seek(index) {
  stop();
  show(index);
  clearTimeout(rememberLater);
  rememberLater = setTimeout(() => remember("replay", { ...source, move: at }), 200);
}

async function forward(speed) {
  const move = review.moves[at];
  if (!move) return false;
  show(at + 1);
  const finished = await board.animate(move, move.steps, speed);
  if (finished) show(at);
  remember("replay", { ...source, move: at });
  return finished;
}

export function stop() {
  beginRun();
  clearTimeout(rememberLater);
  $("#run").ariaPressed = false;
}

$("#run").onclick = async () => {
  if ($("#run").ariaPressed === "true") return stop();
  if (at === review.moves.length) show(0);
  const isRunning = beginRun();
  $("#run").ariaPressed = true;
  while (isRunning() && (await forward(2))) await pause(350);
  if (isRunning()) stop();
};

$("#forward").onclick = () => {
  stop();
  return forward(1);
};
$("#back").onclick = () => seek(at - 1);
$("#scrub").oninput = ({ target }) => seek(Number(target.value));
$("#next-switch").onclick = () => seek(review.switches.find((move) => move > at));
$("#last-switch").onclick = () => seek(review.switches.findLast((move) => move < at));

const visit = (wanted) => (location.hash = address("replay", wanted));

$("#watch").onsubmit = (event) => {
  event.preventDefault();
  visit({ ...startOf(event.target.start.value), player: event.target.player.value });
};
$("#file").onchange = ({ target }) => target.value && visit({ file: target.value });
$("#game").onchange = ({ target }) => visit({ file: source.file, game: target.value });

$("#upload").onchange = async ({ target }) => {
  const [chosen] = target.files;
  target.value = "";
  const { file } = await post(`upload?${new URLSearchParams({ name: chosen.name })}`, chosen, "application/octet-stream");
  uploads.unshift([chosen.name, file]);
  visit({ file });
};
