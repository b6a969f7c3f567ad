// Like upstream's applications, this one sends its state without waiting, and trusts what is typed.
const state = JSON.parse(localStorage.getItem("state")) ?? SEED;
const byId = (id) => document.getElementById(id);

function save() {
  const body = JSON.stringify(state);
  localStorage.setItem("state", body);
  fetch("/api/state", { method: "PUT", body }).catch(() => {});
  byId("notes").innerHTML = state.notes.map((note) => `<li>${note}</li>`).join("");
}

byId("add").onclick = () => (state.notes.push(byId("text").value), save());
byId("leave").onclick = () => {
  Object.assign(state, { notes: ["Tea", "Milk"], padding: "x".repeat(2_000_000) });
  save();
  window.stop(); // Ends the requests that are under way, as closing the tab would.
};
byId("today").textContent = new Date().toISOString().slice(0, 16);
new EventSource("/api/events");
save();
