// The first page: a leaderboard and paired tests for each benchmark, and the plots of one entry.

const noEpisodes = () => [runNotices(), notice("info", "No episode has ended yet.")];

function overview(place) {
  const chosen = chosenEntry(entries, place, "entry");
  if (!chosen) return noEpisodes();
  const boards = [...benchmarks].map(([name, listed]) => [
    leaderboard(name, listed, chosen),
    listed.includes(chosen) && pairedTests(chosen, listed),
  ]);
  return [runNotices(), entries.length > 1 && boards, entryOverview(chosen)];
}

function runNotices() {
  if (isWatched) return stateNotices();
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
    !entry.run.complete && tag(isGoingOn() ? "so far" : "incomplete"),
  ];
}

function leaderboard(benchmark, listed, chosen) {
  const ranked = listed.filter((entry) => entry.rate && !entry.scripted && !entry.not_fresh);
  const rank = (entry) => 1 + ranked.filter((other) => beats(other, entry)).length;
  const figure = (name, cell) => ({ name, cell, number: true, optional: true });
  const columns = [
    { name: "#", cell: (entry) => (ranked.includes(entry) ? rank(entry) : "–") },
    {
      name: "Agent",
      cell: (entry) => [
        link({ view: "overview", entry: entry.key }, entry.name),
        entryTags(entry),
        runs.length > 1 && h("div.muted", `run ${entry.run.name}`),
        h(
          "div.muted.narrow",
          `${count(withOutcome(entry.episodes, "error").length, "error")} · cost ${dollars(entry.cost)}`,
        ),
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
    figure("Errors", errorCount),
    figure("Mean steps", (entry) =>
      mean(
        entry,
        (e) => e.steps,
        (n) => n.toFixed(1),
      ),
    ),
    figure("Mean time", (entry) => mean(entry, (e) => e.seconds, seconds)),
    figure("Tokens", (entry) => short(sum(entry.episodes, tokens))),
    figure("Cost", (entry) => dollars(entry.cost)),
    listed.some((entry) => entry.cost_per_success) &&
      figure("Cost per success", (entry) =>
        entry.cost_per_success == null ? "–" : dollars(entry.cost_per_success),
      ),
  ];
  const rows = table(columns.filter(Boolean), listed, (entry) => ({
    "aria-current": entry === chosen ? "true" : null,
  }));
  return h(
    "section.card.board",
    { "data-key": benchmark },
    h("h2", benchmark),
    rows,
    ranked.length > 1 &&
      h("p.call.muted", "An agent ranks below another only if the paired test tells them apart."),
    !isGoingOn() && unfairness(ranked),
    limitsNotice(pairs.filter((pair) => pair.a.benchmark === benchmark)),
  );
}

/** A pair's test, seen from one of its entries: the figures are how far that one is ahead. */
function seenFrom(entry, pair, test = pair.success) {
  if (pair.b === entry) return test;
  return { ...test, value: -test.value, low: -test.high, high: -test.low };
}

function beats(entry, other) {
  const pair = pairOf(entry, other);
  return Boolean(pair?.success.significant) && seenFrom(entry, pair).value > 0;
}

const points = (gap) => `${gap < -0.0005 ? "−" : "+"}${Math.abs(100 * gap).toFixed(1)}`;
const pValue = ({ p }) => (p < 0.001 ? "p\xa0<\xa00.001" : `p\xa0=\xa0${+p.toPrecision(2)}`);

/** What the paired test says of two entries, which the sentence calls `name` and `otherName`. */
function finding(pair, entry, name, otherName) {
  return Object.entries({ success: "success", reward: "mean reward" }).map(([key, figure]) => {
    if (!pair[key]) return null;
    const test = seenFrom(entry, pair, pair[key]);
    const better = `${test.value > 0 ? name : otherName} is better`;
    return h(
      "span.finding",
      h("strong", test.significant ? better : "No difference beyond chance"),
      muted(
        ` in ${figure}: ${name} has ${points(test.value)} points on ${count(test.episodes, "episode")}`,
        ` (95% interval ${points(test.low)} to ${points(test.high)}, ${pValue(test)})`,
      ),
    );
  });
}

function pairedTests(entry, listed) {
  const others = listed.filter((other) => pairOf(entry, other));
  if (!others.length) return null;
  const result = (key) => (other) => {
    const pair = pairOf(entry, other);
    if (!pair[key]) return "–";
    const test = seenFrom(entry, pair, pair[key]);
    const [kind, word] = test.value > 0 ? ["passed", "better"] : ["failed", "worse"];
    return [
      h("strong.whole", `${points(test.value)} points`),
      " ",
      test.significant ? h(`span.badge.${kind}`, word) : h("span.badge.other", "within chance"),
      h("div.muted", `${points(test.low)} to ${points(test.high)}, ${pValue(test)}`),
    ];
  };
  const apart = (other) => {
    const tasks = distinct(differing(entry, other).map((each) => each.mine.task)).length;
    const place = { view: "tasks", a: entry.key, b: other.key, show: "differ" };
    return tasks ? link(place, count(tasks, "task")) : "none";
  };
  const columns = [
    { name: "Against", cell: (other) => agentCell({ entry: other }) },
    { name: "Success", cell: result("success") },
    others.some((other) => pairOf(entry, other).reward) && {
      name: "Mean reward",
      cell: result("reward"),
    },
    { name: "Differ on", cell: apart, number: true },
  ];
  return h(
    "section.card.paired",
    h("h3", "Paired tests ", muted("of ", entryLabel(entry))),
    table(columns.filter(Boolean), others),
    h(
      "p.call.muted",
      "On the episodes that both played, with the 95% interval. p is corrected for all the pairs.",
      isGoingOn() && " Judge by it only when the run has ended.",
    ),
  );
}

/** Warn of the limits that differ within some pairs, in the words of `webagent compare`. */
function limitsNotice(listed) {
  const unequal = listed.filter((pair) => pair.limits.length);
  const names = distinct(unequal.flatMap((pair) => pair.limits.map((each) => each.split(" ")[0])));
  const line = ({ a, b, limits }) =>
    h("p", muted(`From ${entryLabel(a)} to ${entryLabel(b)}: `), limits.join("; "));
  return (
    unequal.length > 0 &&
    h(
      "details.notice.warning",
      h("summary", `Their limits differ: ${names.join(", ")}.`),
      unequal.map(line),
    )
  );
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
  return (
    distinct(listed.map(cases)).length > 1 &&
    notice("warning", "These scores are not of the same episodes, so they do not compare.")
  );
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
    failureCards(entry, MOST_GROUPS_IN_OVERVIEW),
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

const rateText = ({ passed, total, low, high }) =>
  `${whole(passed)} of ${whole(total)}, 95% interval ${percent(low)} to ${percent(high)}`;

function tiles(entry) {
  const { rate, episodes: list } = entry;
  const costNotes = [
    entry.judge_cost !== 0 && `judge ${dollars(entry.judge_cost)}`,
    entry.cost_per_success && `${dollars(entry.cost_per_success)} per success`,
    isReplay(entry) && "when recorded",
    !entry.live_calls && !entry.replayed_calls && "no model call",
  ];
  return [
    tile("Success", rate ? percent(score(entry)) : "not graded", [
      rate && intervalPlot(rate),
      rate && rateText(rate),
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
