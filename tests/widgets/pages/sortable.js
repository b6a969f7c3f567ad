import Sortable from "sortablejs";
import { $, CARDS, main, state } from "./common/state.js";

const list = (name, items) =>
  `<ul id="${name}" aria-label="${name}" style="width: 200px; min-height: 200px; padding: 4px; background: #eee; list-style: none">
  ${items.map((item) => `<li data-id="${item}" style="padding: 12px; border: 1px solid">${item}</li>`).join("")}</ul>`;
main.style.cssText = "display: flex; gap: 20px";
main.innerHTML = list("order", CARDS) + list("done", []) + list("held", ["One", "Two", "Three"]);
const kinds = { order: { group: "cards" }, done: { group: "cards" }, held: { forceFallback: true, delay: 200 } };
for (const [name, options] of Object.entries(kinds)) {
  const sortable = new Sortable($(`#${name}`), { animation: 150, ...options, onSort: () => (state[name] = sortable.toArray()) });
}
