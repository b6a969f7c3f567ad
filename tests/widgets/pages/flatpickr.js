import flatpickr from "flatpickr";
import "flatpickr/dist/flatpickr.css";
import { main, state } from "./common/state.js";

main.innerHTML = `<label>Day <input id="day"></label> <label>Typed <input id="typed"></label> <label>Stay <input id="stay"></label>`;
const kinds = {
  day: { defaultDate: "2030-03-10" },
  typed: { defaultDate: "2030-03-10", allowInput: true },
  stay: { defaultDate: ["2030-03-10", "2030-03-12"], mode: "range" },
};
for (const [name, options] of Object.entries(kinds)) flatpickr(`#${name}`, { ...options, onChange: (_, text) => (state[name] = text) });
