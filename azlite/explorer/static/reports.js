// The pages that screens and comparisons wrote.

import { $, address, catalogue, element } from "./common.js";

export function open() {
  const items = catalogue.reports.map(({ name, title }) => {
    const link = (href, text) => element("a", { href, className: "button" }, text);
    return element(
      "li",
      { className: "row" },
      element("div", {}, element("b", {}, title), element("div", { className: "note" }, name)),
      catalogue.games.includes(name) ? link(address("replay", { file: name }), "Replay its games") : "",
      link(`/report?${new URLSearchParams({ name })}`, "Open"),
    );
  });
  $("#pages").replaceChildren(...(items.length ? items : [element("li", {}, "There are none yet.")]));
}
