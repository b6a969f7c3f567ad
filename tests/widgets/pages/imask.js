import IMask from "imask";
import { $, main, state } from "./common/state.js";

main.innerHTML = `<label>Phone <input id="phone"></label> <label>Price <input id="price"></label> <label>Day <input id="day"></label>`;
const kinds = {
  phone: { mask: "+1 (000) 000-0000" },
  price: { mask: Number, thousandsSeparator: ",", radix: "." },
  day: { mask: "00/00/0000", lazy: false },
};
for (const [name, options] of Object.entries(kinds)) {
  const mask = IMask($(`#${name}`), options).on("accept", () => (state[name] = mask.unmaskedValue));
}
