// The runs, their entries (one agent on one benchmark in one run) and episodes, and links to them.

const stored = JSON.parse(document.getElementById("data").text);
const isWatched = stored == null;
const exported = stored?.exported;
const SCRIPTED = "Scripted solutions that check the set-up. This is no model's score.";
const TONES = ["passed", "failed", "error", "other"];
const tone = (outcome) => (TONES.includes(outcome) ? outcome : "other");
const tokens = (episode) => episode.input_tokens + episode.output_tokens;
const endingOf = (episode) => episode.ending ?? "not run";
const withOutcome = (list, outcome) => list.filter((episode) => episode.outcome === outcome);

const score = (entry) => (entry.rate ? entry.rate.passed / entry.rate.total : -1);
let [runs, entries, episodes, byNumber, pairs, failures] = [[], [], [], [], [], []];
let benchmarks = new Map();
let arrivals = 0;

/** Add rows to the episodes, each in place of any with its number, and take the new summary. */
function takeIn({ rows, summary }, afresh) {
  if (afresh) [episodes, byNumber] = [[], []];
  const numbered = summary.entries;
  runs = summary.runs;
  for (const entry of numbered) {
    entry.run = runs[entry.run];
    entry.name = entry.model ? `${entry.agent} + ${entry.model}` : entry.agent;
    entry.key = [entry.run.name, entry.benchmark, entry.name].join("|");
    entry.episodes = [];
  }
  for (const row of rows) {
    byNumber[row.number] = Object.assign(row, { entryNumber: row.entry, arrival: arrivals++ });
  }
  episodes = [...episodes, ...rows].filter((episode) => byNumber[episode.number] === episode);
  for (const episode of episodes) episode.entry = numbered[episode.entryNumber];

  // Workers finish in any order, so the order of the log means nothing.
  episodes.sort(
    (a, b) =>
      collator.compare(a.task, b.task) ||
      collator.compare(a.case, b.case) ||
      collator.compare(a.entry.key, b.entry.key),
  );
  for (const episode of episodes) episode.entry.episodes.push(episode);
  entries = [...numbered].sort(
    (a, b) =>
      collator.compare(a.benchmark, b.benchmark) ||
      a.scripted - b.scripted ||
      Boolean(a.not_fresh) - Boolean(b.not_fresh) ||
      score(b) - score(a) ||
      collator.compare(a.key, b.key),
  );
  benchmarks = groups(entries, (entry) => entry.benchmark);
  pairs = summary.pairs.map((pair) => ({ ...pair, a: numbered[pair.a], b: numbered[pair.b] }));
  failures = summary.failures;
  for (const group of failures) {
    group.list = group.episodes.map((number) => Object.assign(byNumber[number], { group }));
  }
}

const entryNamed = (key) => entries.find((entry) => entry.key === key);
/** The keys of the entries that views chose by themselves, which stay as a run's ranking moves. */
const firstChoices = {};

/** The entry of a list that a place names as `name`, or else the one that was best at first. */
function chosenEntry(listed, place, name) {
  const among = (key) => listed.find((entry) => entry.key === key);
  if (!among(firstChoices[name])) firstChoices[name] = listed[0]?.key;
  return among(place[name]) ?? among(firstChoices[name]);
}

const pairOf = (x, y) => pairs.find(({ a, b }) => (a === x && b === y) || (a === y && b === x));

function entryLabel(entry) {
  const name = entry.name + (entry.scripted ? " (scripted)" : "");
  const rivals = benchmarks.get(entry.benchmark).filter((other) => other.name === entry.name);
  const parts = [benchmarks.size > 1 && entry.benchmark, rivals.length > 1 && entry.run.name, name];
  return parts.filter(Boolean).join(" · ");
}

/** A place is the part of the address after `#`, as an object. */
const here = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function address(place) {
  return `#${new URLSearchParams(Object.entries(place).filter(([, v]) => v != null && v !== ""))}`;
}

function placeOf(episode, more = {}) {
  const run = runs.length > 1 ? episode.entry.run.name : null;
  return { ...more, episode: episode.id, run, step: null, against: null };
}

/** Change the address without a new entry in the history, and without drawing the page again. */
function amend(changes) {
  history.replaceState(history.state, "", address({ ...here(), ...changes }));
  shown.place = here();
}

/** Change a table's filters, and go to its first page. */
function change(changes) {
  amend({ page: null, ...changes });
  redraw();
}

const waiting = new Map();

/** Each episode's file calls this. A page opened from a file cannot fetch, but can load a script. */
function receiveEpisode(number, details) {
  waiting.get(number)?.(details);
}

function loadEpisode({ number }) {
  if (exported) return Promise.resolve(exported);
  return new Promise((resolve) => {
    const src = `episode-data/${number}.js`;
    const done = () => {
      script.remove();
      resolve(null);
    };
    const script = h("script", { src, onload: done, onerror: done });
    waiting.set(number, resolve);
    document.head.append(script);
  });
}
