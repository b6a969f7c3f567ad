// The table of episodes, with its search and filters.

const PAGE_SIZE = 100;
const LONGEST_LINE = 240;
const SORT_KEYS = new Map(
  Object.entries({
    outcome: (e) => e.outcome,
    episode: (e) => e.case,
    agent: (e) => e.entry.name,
    ending: endingOf,
    reward: (e) => e.reward ?? -Infinity,
    steps: (e) => e.steps,
    time: (e) => e.seconds,
    tokens,
    cost: (e) => e.cost ?? -Infinity,
  }),
);

/** What the outcome filter offers besides the outcomes. */
const marksOf = (e) => [e.diagnosis?.title, e.replay, e.drifted && "drifted"].filter(Boolean);

const wordsOf = (query = "") => query.toLowerCase().split(/\s+/).filter(Boolean);

/** The episodes that the filters of `place` let through, in its order. */
function selected({ entry, outcome, ending, task, like, q, sort = "" }) {
  const words = wordsOf(q);
  const text = (e) => (e.text ??= [e.case, endingOf(e), ...e.texts].join("\n").toLowerCase());
  const list = episodes.filter(
    (e) =>
      (!entry || e.entry.key === entry) &&
      (!outcome || e.outcome === outcome || marksOf(e).includes(outcome)) &&
      (!ending || endingOf(e) === ending) &&
      (!task || e.task === task) &&
      (!like || (e.group && e.group === byNumber[like]?.group)) &&
      words.every((word) => text(e).includes(word)),
  );
  const key = SORT_KEYS.get(sort.replace("-", ""));
  const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : (a > b) - (a < b));
  return key ? list.sort((a, b) => (sort[0] === "-" ? -1 : 1) * compare(key(a), key(b))) : list;
}

function filter(place, name, label, options) {
  const known = !place[name] || options.some(([value]) => value === place[name]);
  const all = [["", `Any ${label}`], ...options, ...(known ? [] : [[place[name], place[name]]])];
  return choice(label, all, place[name], (value) => change({ [name]: value }));
}

function entryFilter(place) {
  const options = entries.map((entry) => [entry.key, entryLabel(entry)]);
  return filter(place, "entry", "agent", options.sort());
}

function episodesView(place) {
  if (!episodes.length) return noEpisodes();
  const names = (key) => distinct(episodes.flatMap(key)).sort();
  const options = (...keys) => keys.flatMap(names).map((name) => [name, name]);
  const search = h("input", {
    type: "search",
    value: place.q,
    placeholder: "Search goal, answer, ending, action or error",
    "aria-label": "Search",
    oninput: (event) => change({ q: event.target.value }),
  });
  const filters = [
    search,
    entries.length > 1 && entryFilter(place),
    filter(
      place,
      "outcome",
      "outcome",
      options((e) => e.outcome, marksOf),
    ),
    filter(place, "ending", "ending", options(endingOf)),
  ];
  const group = byNumber[place.like]?.group;
  const only = (name, ...what) =>
    place[name] &&
    h(
      "div.notice.info.only",
      h("div", what),
      h("button", { onclick: () => change({ [name]: null }) }, "Show all"),
    );
  return [
    h("div.filters", filters),
    only("task", muted("The task "), h("strong", place.task)),
    only("like", muted("The group "), group ? groupTitle(group) : "is gone."),
    h("section.card", episodeTable(place)),
  ];
}

/** An episode's link, above its goal or the text in which the search has found a word. */
function episodeCell(episode, place) {
  const words = wordsOf(place.q).filter((word) => !episode.case.toLowerCase().includes(word));
  const [found] = words.flatMap((word) =>
    episode.texts.flatMap((text) => {
      const at = text.toLowerCase().indexOf(word);
      return at < 0 ? [] : [{ text, at, end: at + word.length }];
    }),
  );
  const excerpt = ({ text, at, end }) => [
    at > 20 && "…",
    text.slice(Math.max(at - 20, 0), at),
    h("mark", text.slice(at, end)),
    text.slice(end, end + LONGEST_LINE),
  ];
  return [
    link(placeOf(episode, place), episode.case),
    marksOf(episode).map((mark) => mark !== "exact" && tag(mark)),
    h("div.muted.line", found ? excerpt(found) : episode.texts[0]?.slice(0, LONGEST_LINE)),
    entries.length > 1 && h("div.muted.line.narrow", entryLabel(episode.entry)),
  ];
}

const agentCell = ({ entry }) =>
  h("div.clamped.entry", { title: entryLabel(entry) }, entryLabel(entry));

function episodeTable(place) {
  const list = selected(place);
  if (!list.length) return h("p.muted", "No episode matches.");
  const column = (name, cell, options) => {
    const key = name.toLowerCase();
    const sorted =
      place.sort === key ? "ascending" : place.sort === `-${key}` ? "descending" : null;
    const sort = sorted === "ascending" ? `-${key}` : key;
    return { name: link({ ...place, page: null, sort }, name), cell, sorted, ...options };
  };
  const figure = { number: true, optional: true };
  const columns = [
    column("Outcome", (e) => badge(e.outcome)),
    column("Episode", (e) => episodeCell(e, place)),
    (entries.length > 1 || entries[0].scripted) &&
      column("Agent", agentCell, { optional: entries.length > 1 }),
    column("Ending", endingOf, { optional: true }),
    column("Reward", (e) => (e.reward == null ? "–" : +e.reward.toFixed(3)), figure),
    column("Steps", (e) => e.steps, figure),
    column("Time", (e) => seconds(e.seconds), figure),
    column("Tokens", (e) => whole(tokens(e)), figure),
    column("Cost", (e) => dollars(e.cost), figure),
  ];
  const { shown, pager, footer } = paged(list, place, PAGE_SIZE, "episode");
  return [pager, table(columns.filter(Boolean), shown, (e) => ({ "data-key": e.number })), footer];
}
