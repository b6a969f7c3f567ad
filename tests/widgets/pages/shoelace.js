import "@shoelace-style/shoelace/dist/themes/light.css";
import "@shoelace-style/shoelace/dist/shoelace.js";
import { $, FRUITS, main, state } from "./common/state.js";

main.innerHTML = `<div style="display: grid; gap: 8px; width: 400px">
  <sl-input id="name" label="Name" value="old"></sl-input>
  <sl-textarea id="notes" label="Notes" rows="2" value="old"></sl-textarea>
  <sl-select id="fruit" label="Fruit" value="Apple">${FRUITS.map((f) => `<sl-option value="${f}">${f}</sl-option>`).join("")}</sl-select>
  <sl-checkbox id="agree">Agree</sl-checkbox>
  <sl-switch id="alerts">Alerts</sl-switch>
  <sl-radio-group id="size" label="Size" value="Small"><sl-radio value="Small">Small</sl-radio><sl-radio value="Large">Large</sl-radio></sl-radio-group>
  <sl-range id="volume" label="Volume" value="30"></sl-range>
  <sl-tab-group><sl-tab slot="nav" panel="First">First</sl-tab><sl-tab slot="nav" panel="Second">Second</sl-tab>
    <sl-tab-panel name="First">One</sl-tab-panel><sl-tab-panel name="Second">Two</sl-tab-panel></sl-tab-group>
  <sl-details summary="Shipping">Two days</sl-details>
  <sl-button id="edit">Edit</sl-button>
  <sl-dialog label="Keep the changes?"><sl-button id="save">Save</sl-button></sl-dialog></div>`;
for (const type of ["sl-input", "sl-change"]) {
  main.addEventListener(type, ({ target }) => (state[target.id] = target.checked ?? target.value));
}
main.addEventListener("sl-tab-show", ({ detail }) => (state.tab = detail.name));
$("#edit").onclick = () => $("sl-dialog").show();
$("#save").onclick = () => ($("sl-dialog").hide(), (state.saved = true));
