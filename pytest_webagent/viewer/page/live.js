// A run that is being watched: ask the server for news, and show how far the run is.

const SECONDS_BETWEEN_NEWS = 1;
const LATEST_EPISODES = 8;
const STATES = {
  waiting: ["other", "waiting"],
  running: ["info", "running"],
  complete: ["passed", "ended"],
  stopped: ["warning", "stopped"],
  killed: ["error", "killed"],
  damaged: ["error", "damaged"],
  lost: ["warning", "no connection"],
};
let progress = { state: "waiting", running: [] };
const isGoingOn = () => progress.state === "running";

/** Take in the server's news for as long as the page is open, and draw what has changed. */
async function watch() {
  let known = { run: 0, rows: 0, version: 0 };
  for (let first = true; ; first = false) {
    const before = JSON.stringify(progress);
    const news = await fetch(`news/${known.run}/${known.rows}/${known.version}`)
      .then((response) => response.json())
      .catch(() => ({ run: known.run, status: { ...progress, state: "lost", behind: false } }));
    const started = performance.now();
    const [state, isAnotherRun] = [progress.state, news.run !== known.run];
    progress = { running: [], ...news.status };
    if (news.summary) {
      takeIn(news, isAnotherRun);
      const rows = news.rows.length + (isAnotherRun ? 0 : known.rows);
      known = { run: news.run, rows, version: news.version };
    }
    if (first) await draw();
    else if (news.summary || state !== progress.state) await redraw(isAnotherRun);
    else if (before !== JSON.stringify(progress) && shown.view === "live") await redraw();
    drawHeader();
    const rest = Math.max(1000 * SECONDS_BETWEEN_NEWS, 5 * (performance.now() - started));
    await new Promise((resolve) => setTimeout(resolve, progress.behind ? 0 : rest));
  }
}

function duration(time) {
  if (time < 90) return `${Math.max(Math.round(time), 1)} s`;
  return time < 5400 ? `${Math.round(time / 60)} min` : `${(time / 3600).toFixed(1)} h`;
}

function stateBadge() {
  const [kind, name] = STATES[progress.state];
  return h(`span.badge.${kind}`, { role: "status" }, name);
}

function stateNotices() {
  const resume = [" Carry it on with ", h("code.whole", "--webagent-resume"), "."];
  const why = runs[0]?.stopped?.replace(/\.$/, "") || "it was cut short";
  const said = {
    waiting: () => notice("info", "The run has not begun. This page will show it when it does."),
    stopped: () => notice("warning", `The run is incomplete: ${why}.`, resume),
    killed: () => notice("error", "The run's process is gone, and it had not finished.", resume),
    lost: () =>
      notice("warning", "The --watch command does not answer, so this may be out of date."),
  };
  return [
    said[progress.state]?.(),
    progress.problem && notice("error", progress.problem),
    progress.behind &&
      notice("info", `Reading the run: ${count(episodes.length, "episode")} so far.`),
  ];
}

function liveView(place) {
  if (progress.state === "waiting" || progress.done == null) return stateNotices();
  const latest = byNumber.toSorted((a, b) => b.arrival - a.arrival).slice(0, LATEST_EPISODES);
  const columns = [
    { name: "Outcome", cell: (e) => badge(e.outcome) },
    { name: "Episode", cell: (e) => episodeCell(e, place) },
    entries.length > 1 && { name: "Agent", cell: agentCell, optional: true },
    { name: "Ending", cell: endingOf, optional: true },
    { name: "Steps", cell: (e) => e.steps, number: true },
  ];
  return [
    stateNotices(),
    h("div.tiles", { "data-key": "tiles" }, liveTiles()),
    entries.length > 1 && [...benchmarks].map(([name, listed]) => leaderboard(name, listed)),
    progress.running.length > 0 && [
      h("h3", { "data-key": "playing" }, "Running now ", muted(whole(progress.running.length))),
      h("div.running", { "data-key": "running" }, progress.running.map(runningCard)),
    ],
    latest.length > 0 &&
      h(
        "section.card",
        { "data-key": "latest" },
        h("h3", "Latest to end"),
        table(columns.filter(Boolean), latest),
      ),
  ];
}

function liveTiles() {
  const { done, total, spent, unpriced, seconds: elapsed, seconds_left: left } = progress;
  const [entry] = entries;
  const limit = runs[0].settings?.max_cost?.[0];
  const errors = withOutcome(episodes, "error").length;
  const bar = h("span.interval", stack(episodes, { width: share(done, total), height: "100%" }));
  return [
    total
      ? tile("Progress", `${whole(done)} of ${whole(total)}`, [
          bar,
          `${percent(done / total)} of the tests`,
        ])
      : tile("Progress", count(episodes.length, "episode")),
    entries.length < 2 &&
      tile(
        progress.state === "complete" ? "Success" : "Success so far",
        entry?.rate ? percent(score(entry)) : "–",
        [entry?.rate && rateText(entry.rate), entry?.scripted && ". Scripted, no model's score"],
      ),
    tile(
      "Errors",
      errors ? link({ view: "episodes", outcome: "error" }, whole(errors)) : 0,
      "counted as misses",
    ),
    tile(
      "Spent",
      unpriced && !spent ? "unknown" : dollars(spent),
      [
        limit && `the limit is $${limit}`,
        unpriced && "some calls have no known price",
        entries.some(isReplay) && "replays cost nothing",
      ]
        .filter(Boolean)
        .join(", ") || "on model calls",
    ),
    isGoingOn()
      ? tile(
          "Time left",
          left == null ? "–" : `about ${duration(left)}`,
          `${duration(elapsed)} so far`,
        )
      : elapsed != null &&
        runs[0].finished &&
        tile("Took", duration(elapsed), runs[0].resumed?.length > 0 && "since it was resumed"),
  ];
}

function runningCard({ worker, case: name, entrant, attempt, seconds: elapsed, step }) {
  const figures = [step && `step ${step.number}`, attempt > 1 && `attempt ${attempt}`];
  return h(
    "section.card",
    { "data-key": worker },
    h("div", h("h3.line", { title: name }, name), h("div.line.muted", { title: entrant }, entrant)),
    h(
      "div.frame.muted",
      step?.screenshot
        ? screenshot({ ...step, image: step.screenshot }, true)
        : h("span", step ? "No screenshot" : "No step yet"),
    ),
    h(
      "div.latest",
      h("div.muted", [...figures, duration(elapsed)].filter(Boolean).join(" · ")),
      step && [
        h("p.line", { title: step.goal }, step.goal),
        h("code.line", { title: step.actions }, step.actions || "no action"),
        step.error
          ? h("p.clamped.fault", { title: step.error }, step.error)
          : h("p.clamped.muted", { title: step.thought }, step.thought),
      ],
    ),
  );
}
