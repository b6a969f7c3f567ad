import Choices from "choices.js";
import "choices.js/public/assets/styles/choices.css";
import { $, FRUITS, main, state } from "./common/state.js";

const options = FRUITS.map((each) => `<option>${each}</option>`).join("");
main.style.width = "400px";
main.innerHTML = `<label for="fruit">Fruit</label><select id="fruit">${options}</select>
  <label for="basket">Basket</label><select id="basket" multiple>${options}</select>
  <label for="tags">Tags</label><input id="tags">`;
for (const name of ["fruit", "basket", "tags"]) {
  const choices = new Choices($(`#${name}`));
  Object.defineProperty(state, name, { enumerable: true, get: () => choices.getValue(true) });
}
