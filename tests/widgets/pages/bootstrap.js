import { Toast } from "bootstrap";
import "bootstrap/dist/css/bootstrap.css";
import { $, FRUITS, main, state } from "./common/state.js";

main.innerHTML = `<div class="vstack gap-2" style="width: 400px">
  <div class="form-floating"><input id="name" class="form-control" placeholder="" value="old"><label for="name">Name</label></div>
  <input class="form-control is-invalid" aria-label="Nick"><div class="invalid-feedback">Choose a nick</div>
  <select id="fruit" class="form-select" aria-label="Fruit">${FRUITS.map((each) => `<option>${each}</option>`).join("")}</select>
  <div class="form-check form-switch"><input id="alerts" class="form-check-input" type="checkbox" role="switch"><label for="alerts">Alerts</label></div>
  <div><input id="agree" class="btn-check" type="checkbox"><label class="btn btn-outline-primary" for="agree">Agree</label></div>
  <div class="dropdown"><button class="btn dropdown-toggle" data-bs-toggle="dropdown" aria-expanded="false">More</button>
    <div class="dropdown-menu"><button id="archive" class="dropdown-item">Archive</button></div></div>
  <div class="nav nav-tabs" role="tablist">
    <button class="nav-link active" data-bs-toggle="tab" data-bs-target="#one">First</button>
    <button class="nav-link" data-bs-toggle="tab" data-bs-target="#two">Second</button></div>
  <div class="tab-content"><div id="one" class="tab-pane fade show active">One</div><div id="two" class="tab-pane fade">Two</div></div>
  <button class="btn" data-bs-toggle="collapse" data-bs-target="#shipping" aria-expanded="false">Shipping</button>
  <div id="shipping" class="collapse">Two days</div>
  <ul class="pagination"><li class="page-item active"><a class="page-link" href="#1" aria-current="page">1</a><li class="page-item"><a class="page-link" href="#2">2</a></ul>
  <button class="btn btn-primary" data-bs-toggle="modal" data-bs-target=".modal">Edit</button>
  <div class="toast" role="alert"><div class="toast-body">Saved</div></div></div>
  <div class="modal fade" tabindex="-1"><div class="modal-dialog"><div class="modal-content">Keep the changes?
    <button id="save" class="btn" data-bs-dismiss="modal">Save</button></div></div></div>`;
main.oninput = ({ target }) => (state[target.id] = target.type === "checkbox" ? target.checked : target.value);
main.addEventListener("shown.bs.tab", ({ target }) => (state.tab = target.textContent));
$("#archive").onclick = () => (state.command = "Archive");
$("#save").onclick = () => ((state.saved = true), new Toast($(".toast"), { delay: 1000 }).show());
