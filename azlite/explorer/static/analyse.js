// One position, pasted or edited, and what the search, the baseline and the gates make of it.

import { Board, NAMES, SIZE, boardOf, disc, pause, stacksOf } from "./board.js";
import { $, ask, element, number, remember, roughly, search, turns } from "./common.js";

const OPENING = { board: "0".repeat(42) + "8".repeat(7), next: 4, rise: 5 };
const board = new Board($("#analyse .stage"), paint);
const editor = $("#editor");
const begin = turns();
const beginLine = turns();
let position, found;

export async function open(wanted) {
  const isCurrent = begin();
  position = { board: wanted.board ?? OPENING.board, next: wanted.next ?? OPENING.next, rise: wanted.rise ?? OPENING.rise };
  found = null;
  remember("analyse", position);
  for (const [name, value] of Object.entries(position)) {
    if (editor[name] !== document.activeElement) editor[name].value = value;
  }
  showPosition();
  const answer = await ask("analyse", { ...position, ...search() }).catch((error) => error);
  if (!isCurrent()) return;
  // A board is often unsound halfway through an edit, so this is no cause for alarm.
  const isFaulty = answer instanceof Error;
  Object.assign($("#fault"), { hidden: !isFaulty, textContent: answer.message });
  document.querySelectorAll(".finding").forEach((card) => (card.hidden = isFaulty));
  if (isFaulty) return;
  found = answer;
  showPosition();
  showFindings();
}

export function stop() {
  beginLine();
}

function showPosition() {
  stop();
  board.show({ ...position, score: found ? roughly(found.columns[found.column].points) : 0 });
  $("#analyse .score-label").textContent = "Points to come";
  if (!found) return;
  board.aimAt(found.column);
  board.caption(found.columns.map((column) => column?.points), found.column, { [found.baseline]: " ■" });
}

function showFindings() {
  $("#choices").replaceChildren(
    element("span", {}, `★ The search plays ${found.column + 1}`),
    element("span", {}, `■ The baseline plays ${found.baseline + 1}`),
  );
  $("#columns").replaceChildren(...found.columns.map(columnRow));
  $("#gates").replaceChildren(
    ...found.gates.map(({ name, overrules, reason }) =>
      element(
        "li",
        {},
        element("b", { className: overrules ? "tag yes" : "tag" }, overrules ? "✓ Yes" : "✕ No"),
        element("b", {}, name),
        element("span", { className: "note" }, reason),
      ),
    ),
  );
  $("#searched").textContent = `${found.search}.`;
}

function columnRow(finding, column) {
  const marks = (column === found.column ? " ★" : "") + (column === found.baseline ? " ■" : "");
  const row = element("tr", { className: column === found.column ? "best" : "" }, element("th", {}, `${column + 1}${marks}`));
  if (!finding) {
    row.append(element("td", { colSpan: 4, className: "note" }, "Full"));
    return row;
  }
  const { prior, visits, points, line } = finding;
  const moves = line.map((move) => element("span", {}, disc(move.next), `${move.column + 1}${move.ends ? " ✕" : ""}`));
  const ariaLabel = `Watch the line ${line.map((move) => `${move.next} in column ${move.column + 1}`).join(", ")}`;
  const watch = element("button", { className: "line", ariaLabel, onclick: () => watchLine(line) }, ...moves);
  const cells = [`${Math.round(100 * prior)}%`, number(visits), number(roughly(points)), watch];
  row.append(...cells.map((content) => element("td", {}, content)));
  row.cells[2].style.setProperty("--share", visits / Math.max(...found.columns.map((other) => other?.visits ?? 0)));
  return row;
}

async function watchLine(line) {
  const isCurrent = beginLine();
  $("#analyse .score-label").textContent = "Gained in this line";
  board.stage.scrollIntoView({ block: "nearest" });
  let score = 0;
  for (const move of line) {
    await board.animate({ ...move, score }, move.steps);
    score += move.steps.reduce((sum, step) => sum + step.points, 0);
    await pause(350);
    if (!isCurrent()) return;
  }
  await pause(600);
  if (isCurrent()) showPosition();
}

function paint(column, row) {
  const stacks = stacksOf(position.board);
  const stack = stacks[column];
  if (editor.brush.value === "0") stack.splice(Math.min(row, stack.length - 1), 1);
  else stack[Math.min(row, stack.length, SIZE - 1)] = editor.brush.value;
  return open({ ...position, board: boardOf(stacks) });
}

$("#palette").append(
  ...NAMES.map((name, digit) => {
    const radio = { type: "radio", name: "brush", value: digit, checked: digit === 8, className: "unseen", ariaLabel: name };
    return element("label", { title: name }, element("input", radio), disc(digit));
  }),
);

editor.oninput = ({ target }) => {
  if (target.name === "brush") return;
  const value = target.value.replace(/\s/g, "");
  // A pasted board may bring its disc and its rise after it, with any words between.
  const whole = value.match(/^\D*(?<board>\d{49})\D*(?<next>\d)\D*(?<rise>\d)\D*$/);
  return open(whole?.groups ?? { ...position, [target.name]: value });
};

export function press(key) {
  const isColumn = /^[1-7]$/.test(key);
  if (isColumn) paint(key - 1, SIZE);
  return isColumn;
}
