// The runs, their entries (one agent on one benchmark in one run) and episodes, and links to them.

const { runs, entries, episodes, exported } = JSON.parse(document.getElementById("data").text);
const SCRIPTED = "Scripted solutions that check the set-up. This is no model's score.";
const TONES = ["passed", "failed", "error", "other"];
const tone = (outcome) => (TONES.includes(outcome) ? outcome : "other");
const tokens = (episode) => episode.input_tokens + episode.output_tokens;
const endingOf = (episode) => episode.ending ?? "not run";
const withOutcome = (list, outcome) => list.filter((episode) => episode.outcome === outcome);

for (const entry of entries) {
  entry.run = runs[entry.run];
  entry.name = entry.model ? `${entry.agent} + ${entry.model}` : entry.agent;
  entry.key = [entry.run.name, entry.benchmark, entry.name].join("|");
  entry.episodes = [];
}
episodes.forEach((episode, number) => {
  episode.number = number;
  episode.entry = entries[episode.entry];
  episode.entry.episodes.push(episode);
});

// Workers finish in any order, so the order of the log means nothing.
const score = (entry) => (entry.rate ? entry.rate.passed / entry.rate.total : -1);
entries.sort(
  (a, b) =>
    collator.compare(a.benchmark, b.benchmark) ||
    a.scripted - b.scripted ||
    Boolean(a.not_fresh) - Boolean(b.not_fresh) ||
    score(b) - score(a) ||
    collator.compare(a.key, b.key),
);
episodes.sort(
  (a, b) => collator.compare(a.case, b.case) || collator.compare(a.entry.key, b.entry.key),
);
const benchmarks = groups(entries, (entry) => entry.benchmark);

function entryLabel(entry) {
  const name = entry.name + (entry.scripted ? " (scripted)" : "");
  const rivals = benchmarks.get(entry.benchmark).filter((other) => other.name === entry.name);
  const parts = [benchmarks.size > 1 && entry.benchmark, name, rivals.length > 1 && entry.run.name];
  return parts.filter(Boolean).join(" · ");
}

/** A place is the part of the address after `#`, as an object. */
const here = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function address(place) {
  return `#${new URLSearchParams(Object.entries(place).filter(([, v]) => v != null && v !== ""))}`;
}

function placeOf(episode, more = {}) {
  const run = runs.length > 1 ? episode.entry.run.name : null;
  return { ...more, episode: episode.id, run, step: null };
}

/** Change the address without a new entry in the history, and without drawing the page again. */
const amend = (changes) => history.replaceState(null, "", address({ ...here(), ...changes }));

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
