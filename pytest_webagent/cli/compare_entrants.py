"""`webagent compare` with one run: its agents and models side by side, in each output format."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from pytest_webagent.core.errors import InputError
from pytest_webagent.results.analysis import StoredRun
from pytest_webagent.results.comparison import parting, warnings_about
from pytest_webagent.results.entrants import (
    BenchmarkEntrants,
    CorrectedTest,
    EntrantPair,
    compare_entrants,
)
from pytest_webagent.results.failures import failure_groups
from pytest_webagent.results.pairing import changed_conditions, changed_limits
from pytest_webagent.results.summary import tally
from pytest_webagent.results.wording import (
    code_block,
    counted,
    dollars,
    markdown_table,
    one_line,
    points,
)

_MOST_ROWS = 10
_MOST_DIFFERING = 3
_FEWEST_TASKS = 6  # With five, the least two-sided p is 2 in 32.


class _Table(NamedTuple):
    """A part of the report. `more` counts the rows that only the JSON has."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    more: int = 0


class EntrantsReport:
    """What `webagent compare` says about one run."""

    def __init__(self, run: StoredRun) -> None:
        self._run, self._benchmarks = run, compare_entrants(run)
        if not self._benchmarks:
            raise InputError(f"{run.path} has no graded episode")

    def text(self) -> str:
        lines = []
        for title, header, rows, more in self._tables():
            cells = [[one_line(cell) for cell in row] for row in (header, *rows)]
            widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
            lines.append(one_line(title))
            lines += ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
            lines += [*[f"  and {more} more: see --format=json"] * bool(more), ""]
        return "\n".join([*lines, *(f"warning: {each}" for each in self._warnings())]).rstrip()

    def markdown(self, longest: int) -> str:
        """The report in about `longest` characters at most."""
        warnings = [f"warning: {each}" for each in self._warnings()]
        end = f"\n{code_block(warnings)}" if warnings else ""
        text = ""
        for title, header, rows, more in self._tables():
            lines = [*markdown_table(header, rows, title=title)]
            lines += ["", f"{more} more: see the JSON format."] * bool(more)
            if len(text) + len(part := "\n".join([*lines, ""])) + len(end) > longest:
                return f"{text}\nThe rest is in the text format.\n{end}".strip()
            text += part
        return (text + end).strip()

    def data(self) -> dict[str, Any]:
        """The whole report, for JSON."""
        return {
            "run": str(self._run.path),
            "benchmarks": [
                {
                    "benchmark": each.benchmark,
                    "agents": [
                        asdict(entrant) | {"cost_per_success": entrant.cost_per_success}
                        for entrant in each.entrants
                    ],
                    "pairs": [_pair_data(pair) for pair in each.pairs],
                }
                for each in self._benchmarks
            ],
            "failures": [
                {name: value for name, value in vars(group).items() if name != "records"}
                | {"episodes": [record.id for record in group.records]}
                for group in failure_groups(self._run)
            ],
            "warnings": [*self._warnings()],
        }

    def _tables(self) -> Iterator[_Table]:
        for each in self._benchmarks:
            tables = _BenchmarkTables(self._run, each)
            yield from (table for table in tables if table.rows)

    def _warnings(self) -> Iterator[str]:
        yield from map(one_line, warnings_about("the run", self._run))
        for each in self._benchmarks:
            labels, name = _labels(each), one_line(each.benchmark)
            totals = {entrant.rate.total for entrant in each.entrants}
            totals |= {len(pair.episodes) for pair in each.pairs}
            if len(totals) > 1 or len(each.pairs) < len(labels) * (len(labels) - 1) // 2:
                yield f"{name}: the agents played different episodes, and a pair has those of both"
            if any(pair.success.difference.tasks < _FEWEST_TASKS for pair in each.pairs):
                yield f"{name}: under {_FEWEST_TASKS} tasks can show no difference beyond chance"
            for pair in each.pairs:
                for change in (*changed_limits(pair.episodes), *changed_conditions(pair.episodes)):
                    yield one_line(f"{name}, from {labels[pair.a]} to {labels[pair.b]}: {change}")


class _BenchmarkTables:
    """The tables of one benchmark. The first gives each entrant a label, which the others use."""

    def __init__(self, run: StoredRun, compared: BenchmarkEntrants) -> None:
        self._run, self._compared, self._labels = run, compared, _labels(compared)

    def __iter__(self) -> Iterator[_Table]:
        yield self._scores()
        yield self._pairs("success", [(pair, pair.success) for pair in self._compared.pairs])
        yield self._pairs("mean reward", [(p, p.reward) for p in self._compared.pairs if p.reward])
        yield self._differing()
        yield from self._seeds()
        yield from self._failures()

    def _scores(self) -> _Table:
        entrants = self._compared.entrants
        credit = any(entrant.mean_reward is not None for entrant in entrants)
        rows = [
            [
                self._labels[entrant.name],
                entrant.name + " (scripted)" * entrant.scripted,
                str(entrant.rate),
                *["" if entrant.mean_reward is None else f"{entrant.mean_reward:.1%}"] * credit,
                dollars(entrant.cost),
                dollars(entrant.cost_per_success) if entrant.rate.passed else "no success",
            ]
            for entrant in entrants
        ]
        header = ["", "agent", "success", *["mean reward"] * credit, "cost", "per success"]
        return _Table(self._compared.benchmark, header, rows)

    def _pairs(self, score: str, tests: Sequence[tuple[EntrantPair, CorrectedTest]]) -> _Table:
        rows = []
        for pair, test in tests:
            d = test.difference
            better = self._labels[pair.b if d.value > 0 else pair.a]
            rows.append(
                [
                    self._name(pair),
                    f"{points(d.value)} ({points(d.low)} to {points(d.high)})",
                    str(d.tasks),
                    f"{test.p:.2g}",
                    f"{test.p_corrected:.2g}",
                    f"{better} is better" if test.significant else "no difference beyond chance",
                ]
            )
        title = f"{score} in pairs, with Holm's correction for {counted(len(rows), 'pair')}"
        header = ("pair", "points (95% interval)", "tasks", "p", "corrected", "finding")
        return _Table(title, header, rows)

    def _differing(self) -> _Table:
        rows, total = [], 0
        for pair in self._compared.pairs:
            total += len(differing := pair.differing)
            for each in differing[:_MOST_DIFFERING]:
                better = self._labels[pair.b if each.direction > 0 else pair.a]
                where = str(parting(self._run, self._run, each))
                rows.append([self._name(pair), each.after.case, better, where])
        header = ("pair", "episode", "better", "where")
        return _Table("episodes that differ", header, rows, total - len(rows))

    def _seeds(self) -> Iterator[_Table]:
        entrants = [(self._labels[entrant.name], entrant) for entrant in self._compared.entrants]
        rows = [
            [label, str(row.k), f"{row.pass_at_k:.1%}", f"{row.pass_hat_k:.1%}", str(row.tasks)]
            for label, entrant in entrants
            for row in entrant.over_seeds
        ]
        yield _Table("over seeds", ("agent", "k", "pass@k", "pass^k", "tasks"), rows)
        flips: dict[str, list[str]] = {}
        for label, entrant in entrants:
            for task, (passed, total) in entrant.flaky_tasks.items():
                flips.setdefault(task, []).append(f"{label}: {passed} of {total}")
        rows = [[task, ", ".join(flips[task])] for task in sorted(flips)]
        yield _first_rows("tasks that flip between seeds", ("task", "seeds passed"), rows)

    def _failures(self) -> Iterator[_Table]:
        own = (r for r in self._run if (r.benchmark or "tests") == self._compared.benchmark)
        groups = failure_groups(own)
        for broken, title in ((False, "failures"), (True, "errors")):
            rows = [
                [
                    str(len(group.records)),
                    tally(f"{self._labels[record.entrant]}:" for record in group.records),
                    group.records[0].case,
                    group.title,
                ]
                for group in groups
                if group.broken is broken
            ]
            header = ("episodes", "of", "such as", "what they share")
            yield _first_rows(f"{title} in groups", header, rows)

    def _name(self, pair: EntrantPair) -> str:
        return f"{self._labels[pair.b]} - {self._labels[pair.a]}"


def _labels(compared: BenchmarkEntrants) -> dict[str, str]:
    return {entrant.name: f"#{number}" for number, entrant in enumerate(compared.entrants, 1)}


def _first_rows(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> _Table:
    return _Table(title, header, rows[:_MOST_ROWS], len(rows[_MOST_ROWS:]))


def _pair_data(pair: EntrantPair) -> dict[str, Any]:
    def numbers(test: CorrectedTest) -> dict[str, Any]:
        d = test.difference
        return {
            "a": d.before,
            "b": d.after,
            "difference": d.value,
            **{name: getattr(d, name) for name in ("low", "high", "tasks", "episodes")},
            **{name: getattr(test, name) for name in ("p", "p_corrected", "significant")},
        }

    return {
        "a": pair.a,
        "b": pair.b,
        "success": numbers(pair.success),
        "reward": pair.reward and numbers(pair.reward),
        "a_better_in": [each.after.case for each in pair.episodes if each.direction < 0],
        "b_better_in": [each.after.case for each in pair.episodes if each.direction > 0],
    }
