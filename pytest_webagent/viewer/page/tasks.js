// A row for each task and a column for each entry, and the tasks on which two entries differ.

const TASKS_ON_A_PAGE = [200, 100, 50, 25, 10];
const MOST_SQUARES = 2500;
const letter = (name) => h("span.letter", name);

/** The two entries that a place holds against each other: by default, a benchmark's best two. */
function rivalsAt(place) {
  const contested = [...benchmarks.values()].filter((listed) => listed.length > 1).flat();
  const a = chosenEntry(contested, place, "a");
  const others = a ? benchmarks.get(a.benchmark).filter((entry) => entry !== a) : [];
  return { a, b: chosenEntry(others, place, "b"), contested, others };
}

/** The episodes that count for both entries and ended unalike. `sign` is 1 where A did better. */
function differing(a, b) {
  const theirs = new Map(b.episodes.filter((e) => e.counts).map((e) => [e.case, e]));
  return a.episodes.flatMap((mine) => {
    const other = mine.counts && theirs.get(mine.case);
    if (!other) return [];
    const partial = mine.partial_credit || other.partial_credit;
    const gap = (value) => Math.sign(value(mine) - value(other));
    const sign =
      gap((e) => e.outcome === "passed") || (partial && gap((e) => +e.credit.toFixed(4)));
    return sign ? [{ mine, other, sign }] : [];
  });
}

const DIFFERENCES = new Map([
  ["differ", ["They differ", () => true]],
  ["a", ["A did better", (each) => each.sign > 0]],
  ["b", ["B did better", (each) => each.sign < 0]],
]);

function tasksView(place) {
  if (!episodes.length) return noEpisodes();
  const { a, b, contested, others } = rivalsAt(place);
  const differences = a ? groups(differing(a, b), (each) => each.mine.task) : new Map();
  const tasksWhere = (test) => [...differences.keys()].filter((t) => differences.get(t).some(test));
  const test = a && DIFFERENCES.get(place.show)?.[1];
  const wanted = test && new Set(tasksWhere(test));
  const rows = [...benchmarks.keys()].flatMap((benchmark) => {
    const isCompared = benchmark === a?.benchmark;
    const own = episodes.filter((e) => e.entry.benchmark === benchmark);
    return [...groups(own, (e) => e.task)]
      .filter(([task]) => !wanted || (isCompared && wanted.has(task)))
      .map(([task, list]) => ({
        benchmark,
        task,
        list,
        apart: isCompared && differences.get(task),
      }));
  });
  const pick = (name, listed, current) =>
    h(
      "label",
      letter(name.toUpperCase()),
      choice(
        `Agent ${name.toUpperCase()}`,
        listed.map((entry) => [entry.key, entryLabel(entry)]),
        current.key,
        (key) => change({ a: a.key, b: b.key, [name]: key }),
      ),
    );
  const option = (show, ...label) =>
    h(
      "button",
      { "aria-pressed": show === (test ? place.show : null), onclick: () => change({ show }) },
      label,
    );
  const pair = a && pairOf(a, b);
  const chooser =
    a &&
    h(
      "section.card",
      { "data-key": "rivals" },
      h("div.rivals", pick("a", contested, a), pick("b", others, b)),
      h("p", pair ? finding(pair, a, "A", "B") : "They have no graded episode in common."),
      h(
        "div.options",
        option(null, "All tasks"),
        [...DIFFERENCES].map(([show, [label, each]]) =>
          option(show, label, " ", h("strong", whole(tasksWhere(each).length))),
        ),
      ),
    );
  const squares = sum(rows, (row) => row.list.length) / rows.length;
  const size = TASKS_ON_A_PAGE.find((n) => n * squares <= MOST_SQUARES) ?? TASKS_ON_A_PAGE.at(-1);
  const { shown, pager, footer } = paged(rows, place, size, "task");
  const matrices = [...groups(shown, (row) => row.benchmark)].map(([benchmark, own]) =>
    taskMatrix(benchmark, own, benchmark === a?.benchmark ? [a, b] : [], place),
  );
  return [chooser, pager, matrices, footer];
}

function taskMatrix(benchmark, rows, rivals, place) {
  const square = (e) =>
    h(`a.square.${tone(e.outcome)}`, {
      href: address(placeOf(e, place)),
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
  const name = ({ task, apart }) => {
    const first = apart && (apart.find(DIFFERENCES.get(place.show)?.[1] ?? Boolean) ?? apart[0]);
    return [
      link({ view: "episodes", task }, task),
      " ",
      first &&
        h(
          "a.tag.parts",
          { href: address(partingPlace(first.mine, first.other, place)) },
          "where they part",
        ),
    ];
  };
  const columns = distinct([...rivals, ...benchmarks.get(benchmark)]).map((entry, index) => ({
    name: h(
      "div.clamped",
      { title: entryLabel(entry) },
      index < rivals.length && letter("AB"[index]),
      entryLabel(entry),
    ),
    cell: ({ list }) => cell(list.filter((e) => e.entry === entry)),
  }));
  return h(
    "section.card.matrix",
    { "data-key": benchmark },
    h("div.heading", h("h2", benchmark), legend("i.square")),
    table([{ name: "Task", cell: name }, ...columns], rows, ({ task, apart }) => ({
      "data-key": task,
      class: apart ? "apart" : null,
    })),
  );
}
