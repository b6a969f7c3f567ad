// The views that are tables: episodes, tasks and settings.

const PAGE_SIZE = 100;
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

/** The episodes that the filters of `place` let through, in its order. */
function selected({ entry, outcome, ending, q = "", sort = "" }) {
  const words = q.toLowerCase().split(/\s+/).filter(Boolean);
  const text = (e) =>
    (e.text ??= [e.id, e.task, e.goal, e.answer, e.detail, e.reason, e.cause]
      .join(" ")
      .toLowerCase());
  const list = episodes.filter(
    (e) =>
      (!entry || e.entry.key === entry) &&
      (!outcome || e.outcome === outcome || marksOf(e).includes(outcome)) &&
      (!ending || endingOf(e) === ending) &&
      words.every((word) => text(e).includes(word)),
  );
  const key = SORT_KEYS.get(sort.replace("-", ""));
  const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : (a > b) - (a < b));
  return key ? list.sort((a, b) => (sort[0] === "-" ? -1 : 1) * compare(key(a), key(b))) : list;
}

function episodesView(place) {
  if (!episodes.length) return noEpisodes();
  const results = h("section.card", episodeTable(place));
  const change = (changes) => {
    amend({ page: null, ...changes });
    fill(results, episodeTable(here()));
  };
  const filter = (name, label, options) =>
    choice(label, [["", `Any ${label}`], ...options], place[name], (value) =>
      change({ [name]: value }),
    );
  const counted = (key) => tally(episodes, key).map(([name]) => [name, name]);
  const search = h("input", {
    type: "search",
    value: place.q,
    placeholder: "Search task, goal, answer or error",
    "aria-label": "Search",
    oninput: () => change({ q: search.value }),
  });
  const marks = distinct(episodes.flatMap(marksOf)).map((mark) => [mark, mark]);
  const filters = [
    search,
    entries.length > 1 &&
      filter(
        "entry",
        "agent",
        entries.map((e) => [e.key, entryLabel(e)]),
      ),
    filter("outcome", "outcome", [...counted((e) => e.outcome), ...marks]),
    filter("ending", "ending", counted(endingOf)),
  ];
  return [h("div.filters", filters), results];
}

function episodeTable(place) {
  const list = selected(place);
  if (!list.length) return h("p.muted", "No episode matches.");
  const pages = Math.ceil(list.length / PAGE_SIZE);
  const page = within(place.page, 1, pages);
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
    column("Episode", (e) => [
      link(placeOf(e, place), e.case),
      marksOf(e).map((mark) => mark !== "exact" && tag(mark)),
      h("div.muted.line", e.goal || e.detail),
    ]),
    (entries.length > 1 || entries[0].scripted) && column("Agent", (e) => entryLabel(e.entry)),
    column("Ending", endingOf, { optional: true }),
    column("Reward", (e) => (e.reward == null ? "–" : +e.reward.toFixed(3)), figure),
    column("Steps", (e) => e.steps, figure),
    column("Time", (e) => seconds(e.seconds), figure),
    column("Tokens", (e) => whole(tokens(e)), figure),
    column("Cost", (e) => dollars(e.cost), figure),
  ];
  const first = (page - 1) * PAGE_SIZE;
  const shown = list.slice(first, first + PAGE_SIZE);
  const pager = () =>
    h(
      "div.pager",
      muted(
        pages > 1 && `${whole(first + 1)} to ${whole(first + shown.length)} of `,
        count(list.length, "episode"),
      ),
      page > 1 && link({ ...place, page: page - 1 }, "Previous page"),
      page < pages && link({ ...place, page: page + 1 }, "Next page"),
    );
  return [pager(), table(columns.filter(Boolean), shown), pages > 1 && pager()];
}

const within = (text, least, most) => Math.min(Math.max(parseInt(text, 10) || least, least), most);

/** A row for each task and a column for each entry, with a square for each episode. */
function tasksView() {
  if (!episodes.length) return noEpisodes();
  const square = (e) =>
    h(`a.square.${tone(e.outcome)}`, {
      href: address(placeOf(e)),
      title: `${e.case}: ${e.outcome}, ${endingOf(e)}`,
    });
  const cell = (list) => {
    const counted = list.filter((e) => e.counts).length;
    const passed = withOutcome(list, "passed").length;
    const flaky = passed > 0 && withOutcome(list, "failed").length > 0;
    return h(
      "div.squares",
      muted(counted ? `${passed}/${counted}` : "–"),
      h("span", list.map(square), flaky && tag("flaky")),
    );
  };
  return [...benchmarks].map(([benchmark, listed]) => {
    const byTask = groups(
      episodes.filter((e) => e.entry.benchmark === benchmark),
      (e) => e.task,
    );
    const columns = [
      { name: "Task", cell: ([task]) => link({ view: "episodes", q: task }, task) },
      ...listed.map((entry) => ({
        name: entryLabel(entry),
        cell: ([, list]) => cell(list.filter((e) => e.entry === entry)),
      })),
    ];
    return h(
      "section.card.matrix",
      h("div.heading", h("h2", benchmark), legend("i.square")),
      table(columns, [...byTask]),
    );
  });
}

function flattened(value, path = []) {
  if (Array.isArray(value) && value.some((item) => item instanceof Object))
    return value.flatMap((item, index) => flattened(item, [...path, index + 1]));
  if (value?.constructor !== Object) return [[path.join("."), [value ?? ""].flat().join(" ")]];
  return Object.entries(value).flatMap(([name, inner]) => flattened(inner, [...path, name]));
}

/** What differs between the runs, then what they share. */
function settingsView() {
  const values = runs.map((run) => {
    const { name, format, ...manifest } = run;
    const limits = entries.filter((entry) => entry.run === run).flatMap((entry) => entry.limits);
    const byName = groups(
      limits.flatMap((each) => flattened(each, ["limits"])),
      ([name]) => name,
    );
    const held = [...byName].map(([name, pairs]) => [
      name,
      distinct(pairs.map(([, v]) => v)).join(", "),
    ]);
    return new Map([...flattened(manifest), ...held]);
  });
  const all = distinct(values.flatMap((each) => [...each.keys()]));
  const names = [...groups(all, (name) => name.split(".")[0]).values()].flat();
  const varying = names.filter((name) => distinct(values.map((each) => each.get(name))).length > 1);
  const shared = names.filter((name) => !varying.includes(name));
  const columns = [
    { name: "", cell: muted },
    ...runs.map((run, index) => ({
      name: run.name,
      cell: (name) => h("code", values[index].get(name) || "–"),
    })),
  ];
  return [
    varying.length > 0 && card("What differs", table(columns, varying)),
    card(
      runs.length > 1 ? "What the runs share" : "How the run was made",
      facts(shared.map((name) => [name, values[0].get(name) && h("code", values[0].get(name))])),
    ),
  ];
}
