// Draws a position and animates the steps that the server sends. It knows none of the rules.

import { $, element, number, roughly, turns } from "./common.js";

export const SIZE = 7;
export const NAMES = ["empty", "1", "2", "3", "4", "5", "6", "7", "solid", "cracked"];
const INDICES = [...Array(SIZE).keys()];
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export function disc(digit) {
  const node = element("span", { className: "disc" });
  node.dataset.digit = digit;
  return node;
}

// Each column's discs from the bottom up, and back to the 49 digits.
export const stacksOf = (board) =>
  INDICES.map((column) => INDICES.map((row) => board[(SIZE - 1 - row) * SIZE + column]).filter((digit) => digit > 0));
export const boardOf = (stacks) => INDICES.flatMap((row) => stacks.map((stack) => stack[SIZE - 1 - row] ?? 0)).join("");

export class Board {
  stacks = INDICES.map(() => []);
  aim = 3;
  score = 0;
  #begin = turns();

  // `onColumn` gets the column, and the row under the pointer unless the keyboard chose it.
  constructor(stage, onColumn) {
    this.stage = stage;
    stage.append($("#stage").content.cloneNode(true));
    this.buttons = INDICES.map((column) =>
      element("button", {
        disabled: !onColumn,
        onpointerenter: () => this.aimAt(column),
        onfocus: () => this.aimAt(column),
        onclick: ({ detail, offsetY, target }) =>
          onColumn(column, detail ? SIZE - 1 - Math.floor((SIZE * offsetY) / target.offsetHeight) : SIZE),
      }),
    );
    $(".columns", stage).append(...this.buttons);
    this.aimAt(this.aim);
    this.caption();
  }

  aimAt(column) {
    this.aim = Math.max(0, Math.min(SIZE - 1, column));
    this.stage.style.setProperty("--aim", this.aim);
  }

  // Shows a position at once, ending any animation.
  show({ board, next, rise, score = 0 }, banner = "") {
    this.#begin();
    this.stacks = INDICES.map(() => []);
    $(".discs", this.stage).replaceChildren();
    this.#arrange(board);
    this.#setScore(score);
    const waiting = $(".chute .disc", this.stage);
    Object.assign(waiting, { hidden: Boolean(banner), ariaLabel: `Next disc: ${next}` }).dataset.digit = next;
    $(".rise small", this.stage).textContent = banner ? "" : rise > 1 ? `Rise in ${rise} drops` : "Rise after this drop";
    this.stage.querySelectorAll(".rise i").forEach((pip, index) => pip.classList.toggle("left", !banner && index < rise));
    Object.assign($(".banner", this.stage), { hidden: !banner, textContent: banner });
    this.caption();
  }

  // Under each column: its number, what it loses against the best one, and any marks.
  caption(points = [], best = null, marks = {}) {
    const captions = INDICES.map((column) => {
      const loss = points[column] == null ? "" : roughly(points[column] - points[best]) / 1000;
      const text = loss === "" ? "" : `${loss > 0 ? "+" : ""}${number(Math.abs(loss) < 10 ? loss : Math.round(loss))}k`;
      return element(
        "span",
        { className: column === best ? "best" : "" },
        element("b", {}, `${column + 1}${marks[column] ?? ""}`),
        column === best ? "★ best" : text,
      );
    });
    $(".captions", this.stage).replaceChildren(...captions);
  }

  // Plays one move from the position `before`. Returns false if something else took the board meanwhile.
  async animate(before, steps, speed = 1) {
    this.show(before);
    if (stillness.matches) return true;
    const isCurrent = this.#begin();
    const wait = (milliseconds) => pause(milliseconds / speed).then(isCurrent);
    this.stage.style.setProperty("--speed", speed);
    $(".chute .disc", this.stage).hidden = true;
    for (const step of steps) {
      if (step.kind === "drop") {
        this.aimAt(step.column);
        this.stacks[step.column].push(this.#newDisc(step.column, SIZE));
      } else if (step.kind === "rise") {
        this.stacks.forEach((stack, column) => stack.unshift(this.#newDisc(column, -1)));
        this.#announce("Rise", step.points);
      } else {
        const vanishing = step.cells.map((cell) => this.stacks[cell % SIZE][SIZE - 1 - Math.floor(cell / SIZE)]);
        vanishing.forEach((node) => node.classList.add("vanishing"));
        this.#announce(step.chain > 1 ? `Chain ×${step.chain}` : "", step.points);
        if (!(await wait(320))) return false;
        vanishing.forEach((node) => node.remove());
        this.stacks = this.stacks.map((stack) => stack.filter((node) => node.isConnected));
      }
      this.stage.offsetHeight; // A new disc must be laid out where it starts, or it would not slide.
      this.#arrange(step.board);
      this.#setScore(this.score + step.points);
      if (!(await wait(250))) return false;
    }
    return true;
  }

  #arrange(board) {
    stacksOf(board).forEach((digits, column) => {
      digits.forEach((digit, row) => {
        const node = (this.stacks[column][row] ??= this.#newDisc(column, row));
        if (node.dataset.digit > SIZE && node.dataset.digit !== digit) node.classList.add("struck");
        node.dataset.digit = digit;
        node.style.setProperty("--row", row);
      });
      const discs = digits.map((digit) => NAMES[digit]).join(", ");
      this.buttons[column].ariaLabel = `Column ${column + 1}, from the bottom: ${discs || "empty"}`;
    });
    this.stage.dataset.board = board;
  }

  #newDisc(column, row) {
    const node = disc(0);
    node.style.setProperty("--column", column);
    node.style.setProperty("--row", row);
    $(".discs", this.stage).append(node);
    return node;
  }

  #setScore(score) {
    this.score = score;
    $(".score", this.stage).textContent = number(score);
  }

  #announce(label, points) {
    $(".shout", this.stage)?.remove();
    const shout = element("p", { className: "shout" }, element("small", {}, label), `+${number(points)}`);
    shout.onanimationend = () => shout.remove();
    $(".well", this.stage).append(shout);
  }
}
