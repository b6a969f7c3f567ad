// A replay whose pages differ from its recording: the two side by side, and what that means.

const replayTag = ({ replay }) => replay && replay !== "exact" && tag(replay);

const withFlags = (words) =>
  words.split(/(--[\w=-]+)/).map((part, index) => (index % 2 ? h("code.whole", part) : part));

const diagnosisNotice = (outcome, { title, advice }, ...more) =>
  notice(tone(outcome), h("strong", `${capital(title)}. `), withFlags(advice), more);

/** A notice for each kind of red replay in an entry, which leads to its episodes. */
function diagnosisNotices(entry) {
  const red = entry.episodes.filter((episode) => episode.diagnosis);
  return tally(red, (episode) => episode.diagnosis.title).map(([title, list]) =>
    diagnosisNotice(
      list[0].outcome,
      list[0].diagnosis,
      " ",
      link(
        { view: "episodes", entry: entry.key, outcome: title },
        h("span.whole", count(list.length, "episode")),
      ),
    ),
  );
}

/** The recorded tree beside today's. Long stretches that are the same are folded. */
function recordingPanel({ change, observation }) {
  if (!change) return text("", "This page is as it was recorded.");
  const names = (ids, line) => ids?.some((id) => line?.trimStart().startsWith(`[${id}] `));
  const rows = change.rows.map(([recorded, today, same]) => ({
    same,
    sides: [
      { line: recorded, kind: "del", note: names(change.recorded_targets, recorded) && "target" },
      {
        line: today,
        kind: "ins",
        note: names(change.targets, today) ? "target" : names(change.nearest, today) && "nearest",
      },
    ],
  }));
  const matters = (row) => !row.same || row.sides.some((side) => side.note);
  const cell = (same, { line, kind, note }) =>
    line == null
      ? h("div")
      : h(
          `${same ? "div" : kind}${note ? ".aimed" : ""}`,
          { style: { paddingLeft: `${1.2 + 0.5 * Math.min(line.search(/[^\t]|$/), 8)}em` } },
          line.trimStart(),
          note && h("span.tag", note),
        );
  const cells = (row) => row.sides.map((side) => cell(row.same, side));
  const heading = (name, url) =>
    h("header.line", { title: url }, h("strong", name), " ", muted(url));
  return h(
    "div.sides",
    heading("Recorded", change.recorded_url),
    heading("Today", observation.url),
    folded(rows, matters, cells),
  );
}
