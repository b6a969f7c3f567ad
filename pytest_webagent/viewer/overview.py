"""The data behind the viewer's tables: a row for each episode, and what the rows add up to."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from pytest_webagent.core.errors import InputError
from pytest_webagent.results.analysis import StoredRun
from pytest_webagent.results.comparison import settings_of
from pytest_webagent.results.diagnosis import sure_diagnosis
from pytest_webagent.results.entrants import CorrectedTest, compare_entrants
from pytest_webagent.results.failures import failure_groups
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.pairing import changed_limits
from pytest_webagent.results.record import Record
from pytest_webagent.results.replays import WHY_NOT_FRESH, replay_line, stale_replays
from pytest_webagent.viewer.episode import StoredEpisode
from pytest_webagent.viewer.totals import AgentTotals, TotalsByAgent

_ROW_FIELDS = (
    *("id", "case", "task", "seed", "outcome", "ending", "reward", "steps", "seconds"),
    *("input_tokens", "output_tokens", "cost", "drifted", "strict_passed", "upstream_passed"),
    *("counts", "replay", "partial_credit", "credit"),
)
_GROUP_FIELDS = ("broken", "ending", "last_error", "repeated_action", "failed_check")


class Overview:
    """The episodes of some runs, taken in one at a time. It keeps their records, and no trace.

    An entry is one agent and model on one benchmark in one run.
    """

    def __init__(self, runs: Sequence[RunFolder]) -> None:
        self.episodes: list[tuple[int, Record]] = []
        """Each episode's run and latest record, by the number that its row has."""
        self._runs = runs
        self._numbers: dict[tuple[int, str], int] = {}
        self._totals, self._has_replaced = TotalsByAgent(), False

    def add(self, episode: StoredEpisode, run: int = 0) -> dict[str, Any]:
        """Take in an episode, in place of any earlier attempt at it, and return its row."""
        record = episode.record
        try:
            row = _row(episode) | {"entry": self._totals.add(record, run).number}
        except (TypeError, AttributeError):
            log = self._runs[run].log
            raise InputError(f"{log}: the line of {record.id!r} is damaged") from None
        number = self._numbers.setdefault((run, record.id), len(self.episodes))
        self._has_replaced |= number < len(self.episodes)
        self.episodes[number : number + 1] = [(run, record)]
        return row | {"number": number}

    def summary(self, manifests: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """The runs, the entries, the paired tests and the groups of failures."""
        if self._has_replaced:
            self._totals, self._has_replaced = TotalsByAgent(), False
            for run, record in self.episodes:
                self._totals.add(record, run)
        entries = {_key(self._apart(each.run, each.first)): _entry(each) for each in self._totals}
        records, pairs = [self._apart(*each) for each in self.episodes], []
        for compared in compare_entrants(records):
            for entrant in compared.entrants:
                entry = entries[compared.benchmark, entrant.name]
                entry["cost_per_success"] = entrant.cost_per_success
            pairs += [
                {
                    "a": entries[compared.benchmark, pair.a]["number"],
                    "b": entries[compared.benchmark, pair.b]["number"],
                    "success": _test(pair.success),
                    "reward": pair.reward and _test(pair.reward),
                    "limits": list(changed_limits(pair.episodes)),
                }
                for pair in compared.pairs
            ]
        numbers = {record.id: number for number, record in enumerate(records)}
        return {
            "runs": list(self._described(manifests)),
            "entries": list(entries.values()),
            "pairs": pairs,
            "failures": [
                {name: getattr(group, name) for name in _GROUP_FIELDS}
                | {"episodes": sorted(numbers[record.id] for record in group.records)}
                for group in failure_groups(records)
            ],
        }

    def _apart(self, run: int, record: Record) -> Record:
        """The record, with an agent's name that no other run has."""
        return replace(record, agent=f"{run} {record.agent}") if len(self._runs) > 1 else record

    def _described(self, manifests: Sequence[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
        """Each run's manifest, and the settings that `webagent compare` would compare.

        A run's name is as much of its path as tells the runs apart.
        """
        paths, depth = [run.path.resolve() for run in self._runs], 1
        while len({path.parts[-depth:] for path in paths}) < len(set(paths)):
            depth += 1
        for number, (path, manifest) in enumerate(zip(paths, manifests, strict=True)):
            records = [each.first for each in self._totals if each.run == number]
            try:
                compared = settings_of(StoredRun(path, manifest, records))
            except (TypeError, AttributeError):
                raise InputError(f"{self._runs[number].manifest} is damaged") from None
            name = Path(*path.parts[-depth:]).as_posix()
            yield {**manifest, "name": name, "compared": compared}


def _key(record: Record) -> tuple[str, str]:
    return record.benchmark or "tests", record.entrant


def _row(episode: StoredEpisode) -> dict[str, Any]:
    """An episode's row. Its `texts` are what a search reads, and the table shows the first."""
    record = episode.record
    texts = [record.goal, record.detail, record.answer, record.reason, *episode.step_texts()]
    return {
        **{name: getattr(record, name) for name in _ROW_FIELDS},
        "played": bool(record.trace),
        "diagnosis": (found := sure_diagnosis(record)) and asdict(found),
        "texts": list(dict.fromkeys(text.strip() for text in texts if text)),
    }


def _entry(totals: AgentTotals) -> dict[str, Any]:
    own = ("number", "run", "benchmark", "cost", "judge_cost", "live_calls", "replayed_calls")
    derived = ("mean_reward", "completion_rate", "limits")
    return {
        **{name: getattr(totals, name) for name in (*own, *derived)},
        **{name: getattr(totals.first, name) for name in ("agent", "model", "scripted")},
        "rate": (rate := totals.rate) and asdict(rate),
        "replays": replay_line(totals.replays.elements()),
        "not_fresh": stale_replays(totals.replays.elements()) and WHY_NOT_FRESH,
    }


def _test(test: CorrectedTest) -> dict[str, Any]:
    figures = ("value", "low", "high", "episodes")
    return {name: getattr(test.difference, name) for name in figures} | {
        "p": test.p_corrected,
        "significant": test.significant,
    }
