// What all views share: asking the server, the address, and making elements.

export const $ = (selector, root = document) => root.querySelector(selector);

// Children that are strings become text, never markup. No view builds HTML from a string.
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const number = (value) => value.toLocaleString("en-US").replace("-", "−");
export const signed = (value) => (value > 0 ? "+" : "") + number(value);
// Estimates are not good to the point, so they are shown to the nearest hundred.
export const roughly = (value) => Math.round(value / 100) * 100 || 0;

export const catalogue = {};
let waiting = 0;

export async function post(path, body, type) {
  document.body.classList.toggle("busy", ++waiting > 0);
  try {
    const response = await fetch(`/api/${path}`, { method: "POST", body, headers: { "Content-Type": type } }).catch(() => {
      throw new Error("There is no answer. Is azlite explore still running?");
    });
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.error);
    return answer;
  } finally {
    document.body.classList.toggle("busy", --waiting > 0);
  }
}

export const ask = (topic, question = {}) => post(topic, JSON.stringify(question), "application/json");

export function search(most = Infinity) {
  return { network: $("#network").value, evaluations: Math.min(most, $("#evaluations").value) };
}

export const askForReview = (game) => ask("review", { ...game, ...search(catalogue.max_game_evaluations) });

// Each call of the result begins a task, and returns a test of whether that task is still the newest.
export function turns() {
  let newest = 0;
  return () => {
    const mine = ++newest;
    return () => mine === newest;
  };
}

export const address = (view, values) => `#${view}?${new URLSearchParams(values)}`;
export const positionOf = ({ board, next, rise }) => ({ board, next, rise });

// Keeps a view's state in its tab's link and, while it is showing, in the address.
export function remember(view, values) {
  $(`nav a[href^="#${view}"]`).href = address(view, values);
  if (!$(`#${view}`).hidden) history.replaceState(null, "", address(view, values));
}

// A seed in decimal or as 0x…, or else the name of a round.
export function startOf(text) {
  return /^(\d+|0x[\da-f]+)$/i.test(text.trim()) ? { seed: Number(text) } : { round: text.trim() };
}

export function fillSelect(select, options) {
  const chosen = select.value;
  select.replaceChildren(...options.map((option) => new Option(...[option].flat())));
  if ([...select.options].some(({ value }) => value === chosen)) select.value = chosen;
}

// List items for the moves that lost most, each a link to that move of the game.
export function worstMoves(moves, game, count) {
  const worst = [...moves.entries()].filter(([, move]) => roughly(move.mistake) > 0);
  worst.sort(([, one], [, other]) => other.mistake - one.mistake);
  const items = worst.slice(0, count).map(([index, move]) => {
    const link = element(
      "a",
      { href: address("replay", { ...game, move: index }) },
      element("b", {}, `Move ${index + 1}`),
      element("span", {}, `column ${move.column + 1}, not ${move.best + 1}`),
      element("b", { className: "loss" }, signed(-roughly(move.mistake))),
    );
    return element("li", {}, link);
  });
  return items.length ? items : [element("li", { className: "note" }, "None: the search would have played the same.")];
}
