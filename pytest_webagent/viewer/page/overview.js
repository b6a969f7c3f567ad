// The first page: a leaderboard for each benchmark, and the plots of one entry.

const noEpisodes = () => [runNotices(), notice("info", "No episode has ended yet.")];

function overview(place) {
  const chosen = entries.find((entry) => entry.key === place.entry) ?? entries[0];
  if (!chosen) return noEpisodes();
  const boards = [...benchmarks].map(([name, listed]) => leaderboard(name, listed, chosen));
  return [runNotices(), entries.length > 1 && boards, entryOverview(chosen)];
}

function runNotices() {
  return runs
    .filter((run) => !run.complete)
    .map((run) => {
      const why = run.stopped || (run.finished ? "it was cut short" : "it had not finished");
      return notice("error", `The run ${run.name} is incomplete: ${why}`);
    });
}

const played = (entry) => entry.episodes.filter((episode) => episode.played);
const drifted = (entry) => entry.episodes.filter((episode) => episode.drifted);
const isReplay = (entry) => entry.replayed_calls > 0 && !entry.live_calls;

function mean(entry, value, format) {
  const list = played(entry);
  return list.length ? format(sum(list, value) / list.length) : "–";
}

function entryTags(entry) {
  return [
    entry.scripted && tag("scripted, no model's score", SCRIPTED),
    isReplay(entry) && tag("replayed", "The model's replies came from cassettes."),
    drifted(entry).length > 0 && tag("drifted", "Some replies were recorded for other prompts."),
    entry.not_fresh && tag("not a fresh score", entry.not_fresh),
    !entry.run.complete && tag("incomplete"),
  ];
}

function leaderboard(benchmark, listed, chosen) {
  const ranked = listed.filter((entry) => entry.rate && !entry.scripted && !entry.not_fresh);
  const rank = (entry) => 1 + ranked.filter((other) => score(other) > score(entry)).length;
  const figure = (name, cell) => ({ name, cell, number: true, optional: true });
  const columns = [
    { name: "#", cell: (entry) => (ranked.includes(entry) ? rank(entry) : "–") },
    {
      name: "Agent",
      cell: (entry) => [
        link({ entry: entry.key }, entry.name),
        entryTags(entry),
        runs.length > 1 && h("div.muted", `run ${entry.run.name}`),
      ],
    },
    {
      name: "Success",
      number: true,
      cell: (entry) => {
        if (!entry.rate) return "not graded";
        const { passed, total } = entry.rate;
        return [
          h("strong", percent(score(entry))),
          h("div.muted", `${whole(passed)} of ${whole(total)}`),
        ];
      },
    },
    {
      name: "95% interval",
      optional: true,
      cell: ({ rate }) =>
        rate && [
          intervalPlot(rate),
          h("div.muted", `${percent(rate.low)} to ${percent(rate.high)}`),
        ],
    },
    ...Object.entries({ mean_reward: "Mean reward", completion_rate: "Completion" }).map(
      ([key, name]) =>
        listed.some((entry) => entry[key] != null) &&
        figure(name, (entry) => (entry[key] == null ? "–" : percent(entry[key]))),
    ),
    { name: "Errors", number: true, cell: errorCount },
    figure("Mean steps", (entry) =>
      mean(
        entry,
        (e) => e.steps,
        (n) => n.toFixed(1),
      ),
    ),
    figure("Mean time", (entry) => mean(entry, (e) => e.seconds, seconds)),
    figure("Tokens", (entry) => short(sum(entry.episodes, tokens))),
    { name: "Cost", number: true, cell: (entry) => dollars(entry.cost) },
  ];
  const rows = table(columns.filter(Boolean), listed, (entry) => ({
    "aria-current": entry === chosen ? "true" : null,
  }));
  return h("section.card.board", h("h2", benchmark), rows, unfairness(ranked));
}

function errorCount(entry) {
  const errors = withOutcome(entry.episodes, "error").length;
  const place = { view: "episodes", entry: entry.key, outcome: "error" };
  return errors ? link(place, h("span.badge.error", whole(errors))) : 0;
}

function unfairness(listed) {
  const cases = (entry) =>
    JSON.stringify(
      entry.episodes
        .filter((e) => e.counts)
        .map((e) => e.case)
        .sort(),
    );
  const values = (entry, name) => JSON.stringify(distinct(entry.limits.map((l) => l[name])).sort());
  const limited = listed.filter((entry) => entry.limits.length);
  const names = distinct(limited.flatMap((entry) => entry.limits.flatMap(Object.keys)));
  const differing = names.filter(
    (name) => distinct(limited.map((e) => values(e, name))).length > 1,
  );
  return [
    distinct(listed.map(cases)).length > 1 &&
      notice("warning", "These scores are not of the same episodes, so they do not compare."),
    differing.length > 0 && notice("warning", `Their limits differ: ${differing.join(", ")}.`),
  ];
}

function entryOverview(entry) {
  const list = { view: "episodes", entry: entry.key };
  const steps = histogram(played(entry), (e) => e.steps, whole, 1);
  const time = histogram(
    played(entry),
    (e) => e.seconds,
    (n) => `${+n.toPrecision(3)} s`,
  );
  return [
    h(
      "div.heading",
      h("h2", entry.name, muted(` on ${entry.benchmark}`)),
      entryTags(entry),
      legend(),
    ),
    entryNotices(entry),
    h("div.tiles", tiles(entry)),
    h(
      "div.plots",
      card(
        "Outcomes",
        barPlot(
          tally(entry.episodes, (e) => e.outcome),
          (outcome) => ({ ...list, outcome }),
        ),
      ),
      card(
        "Endings",
        barPlot(tally(entry.episodes, endingOf), (ending) => ({ ...list, ending })),
      ),
      card("Steps per episode", steps),
      card("Time per episode", time),
      usagePlots(entry),
    ),
    errorReport(entry),
  ];
}

function entryNotices(entry) {
  const passing = (rule) =>
    entry.episodes.filter((e) => e[rule] && tone(e.outcome) !== "other").length;
  const disputed = entry.episodes.some(
    (e) => (e.upstream_passed ?? e.strict_passed) !== e.strict_passed,
  );
  const drift = drifted(entry).length;
  return [
    diagnosisNotices(entry),
    entry.scripted && notice("warning", SCRIPTED),
    entry.not_fresh && notice("warning", entry.not_fresh),
    drift > 0 &&
      notice(
        "warning",
        link({ view: "episodes", entry: entry.key, outcome: "drifted" }, count(drift, "episode")),
        " drifted: the replies were recorded for other prompts.",
      ),
    disputed &&
      notice(
        "info",
        `${passing("strict_passed")} pass by the strict rule, ${passing("upstream_passed")} by upstream's.`,
      ),
  ];
}

function tiles(entry) {
  const { rate, episodes: list } = entry;
  const interval =
    rate &&
    `${whole(rate.passed)} of ${whole(rate.total)}, 95% interval ${percent(rate.low)} to ${percent(rate.high)}`;
  const costNotes = [
    entry.judge_cost !== 0 && `judge ${dollars(entry.judge_cost)}`,
    isReplay(entry) && "when recorded",
    !entry.live_calls && !entry.replayed_calls && "no model call",
  ];
  return [
    tile("Success", rate ? percent(score(entry)) : "not graded", [
      rate && intervalPlot(rate),
      interval,
    ]),
    entry.mean_reward != null &&
      tile("Mean reward", percent(entry.mean_reward), "with partial credit"),
    entry.completion_rate != null &&
      tile("Completion", percent(entry.completion_rate), "of all key nodes"),
    tile("Errors", whole(withOutcome(list, "error").length), "counted as misses"),
    entry.replays && tile("Replays", whole(list.filter((e) => e.replay).length), entry.replays),
    tile(
      "Mean steps",
      mean(
        entry,
        (e) => e.steps,
        (n) => n.toFixed(1),
      ),
      `${mean(entry, (e) => e.seconds, seconds)} an episode`,
    ),
    tile(
      "Tokens",
      short(sum(list, tokens)),
      `${short(sum(list, (e) => e.input_tokens))} in, ${short(sum(list, (e) => e.output_tokens))} out`,
    ),
    tile("Cost", dollars(entry.cost), costNotes.filter(Boolean).join(", ")),
  ];
}

function usagePlots(entry) {
  if (!entry.live_calls && !entry.replayed_calls && entry.cost === 0) return null;
  const priced = played(entry).filter((episode) => episode.cost != null);
  const unpriced = played(entry).length - priced.length;
  return [
    card("Tokens per episode", histogram(played(entry), tokens, short, 1)),
    card(
      "Cost per episode",
      priced.some((e) => e.cost > 0)
        ? histogram(
            priced,
            (e) => e.cost,
            (n) => `$${+n.toPrecision(3)}`,
          )
        : !unpriced && h("p.muted", "Every call was free."),
      unpriced > 0 &&
        h(
          "p.muted",
          `The cost of ${count(unpriced, "episode")} is unknown: the model has no known price.`,
        ),
    ),
  ];
}

function errorReport(entry) {
  const errors = withOutcome(entry.episodes, "error");
  const listed = (list) => list.slice(0, 3).map((e) => h("div", link(placeOf(e), e.case)));
  const columns = [
    { name: "Episodes", number: true, cell: (list) => whole(list.length) },
    {
      name: "Cause",
      cell: ([{ cause }]) =>
        link({ view: "episodes", entry: entry.key, q: cause }, h("code", cause)),
    },
    { name: "Examples", cell: listed, optional: true },
  ];
  const rows = tally(errors, (e) => e.cause).map(([, list]) => list);
  return errors.length > 0 && card("Errors by cause", table(columns, rows));
}
