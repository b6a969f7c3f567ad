// Draw the view that the address names, keep the reader's place, and listen to the keyboard.

const VIEWS = new Map(
  Object.entries({
    ...(isWatched && { live: liveView }),
    overview,
    tasks: tasksView,
    failures: failuresView,
    episodes: episodesView,
    settings: settingsView,
  }),
);
const main = document.querySelector("main");
const scrolls = new Map();
let shortcuts = {};
let shown = {};
let isReturning = false;

const showsEpisode = (place) => Boolean(exported) || place.episode != null;
const viewOf = (place) =>
  VIEWS.has(place.view) ? place.view : showsEpisode(place) ? "episodes" : VIEWS.keys().next().value;

/** What the scroll position is remembered under. */
const scrollKey = ({ tab, step, prompt, ...place }) =>
  JSON.stringify(Object.entries({ ...place, view: viewOf(place) }).sort());

async function contentOf(place, keys) {
  try {
    return showsEpisode(place) ? await episodeView(place, keys) : VIEWS.get(viewOf(place))(place);
  } catch (error) {
    console.error(error);
    return notice("error", `This cannot be shown. Is the run folder damaged? ${error}`);
  }
}

/** Draw the place that the reader has gone to, scrolled as it was if they have come back to it. */
async function draw() {
  const place = here();
  const keys = (shortcuts = {});
  const isBack = isReturning || history.state != null;
  if (shown.place) scrolls.set(scrollKey(shown.place), scrollY);
  isReturning = false;
  document.querySelector("dialog")?.close();
  const content = await contentOf(place, keys);
  if (keys !== shortcuts) return; // The reader has moved on while the episode was loading.
  const view = showsEpisode(place) ? "episode" : viewOf(place);
  const stays = view === shown.view && view !== "episode" && place.page === shown.place.page;
  const top = isBack ? (scrolls.get(scrollKey(place)) ?? history.state?.top) : stays && scrollY;
  shown = { view, place: here(), isWhole: view === "episode" && episodeAt(place) };
  main.style.minHeight = "";
  fill(main, content);
  drawHeader();
  scrollTo(0, top || 0);
  history.replaceState({}, "");
}

/** Draw the same place from newer data or other filters, and change only what differs. */
async function redraw(always) {
  if (shown.view === "episode") return (always || !shown.isWhole) && draw();
  if (scrollKey(here()) !== scrollKey(shown.place)) return; // It is about to be drawn anew.
  patchChildren(main, h("main", [await contentOf(here())]));
}

/** Keep the page tall enough for where it is scrolled to, while a step's content is replaced. */
function holdScroll() {
  main.style.minHeight = `${scrollY + innerHeight - main.offsetTop}px`;
}

function drawHeader() {
  const place = here();
  const subject = runs.length > 1 ? count(runs.length, "run") : (runs[0]?.name ?? "");
  const tabs = [...VIEWS.keys()].map((name) =>
    name === viewOf(place) && showsEpisode(place)
      ? backLink({ "aria-current": true }, capital(name))
      : h(
          "a",
          { href: address({ view: name }), "aria-current": name === viewOf(place) },
          capital(name),
        ),
  );
  const done = progress.total && `${whole(progress.done)} of ${whole(progress.total)}`;
  patchChildren(document.querySelector("nav"), h("nav", !exported && tabs));
  patchChildren(document.getElementById("state"), h("span", isWatched && stateBadge()));
  document.getElementById("subject").textContent =
    `${subject} · ${done || count(episodes.length, "episode")}`;
  const title = exported?.record.case ?? place.episode ?? subject;
  document.title = [isGoingOn() && done, title, "webagent"].filter(Boolean).join(" · ");
}

function storedTheme(theme) {
  try {
    if (theme) localStorage.setItem("webagent-theme", theme);
    return localStorage.getItem("webagent-theme");
  } catch {
    return null; // A sandboxed page has no storage.
  }
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  document.getElementById("theme").textContent = theme === "dark" ? "Light" : "Dark";
}

document.getElementById("theme").onclick = () => {
  const theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  setTheme(theme);
  storedTheme(theme);
};
addEventListener("keydown", (event) => {
  const taken =
    event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, dialog");
  if (taken || !Object.hasOwn(shortcuts, event.key)) return;
  event.preventDefault();
  shortcuts[event.key]();
});
addEventListener("hashchange", draw);
addEventListener("beforeunload", () => history.replaceState({ top: scrollY }, ""));
history.scrollRestoration = "manual"; // The browser would scroll before the view is drawn.
setTheme(storedTheme() ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"));
if (isWatched) watch();
else {
  takeIn(stored);
  draw();
}
