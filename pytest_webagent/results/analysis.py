"""A run folder, opened for analysis."""

import os
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, Self

from pytest_webagent.core.errors import InputError, unknown
from pytest_webagent.core.folders import user_path
from pytest_webagent.results import statistics
from pytest_webagent.results.failures import FailureGroup, cause_of, failure_groups
from pytest_webagent.results.folder import RunFolder, read_versioned
from pytest_webagent.results.record import Record
from pytest_webagent.results.trace import TRACE_FILE, TRACE_FORMAT

if TYPE_CHECKING:
    import pandas

_FIELDS = ("id", "entrant", *(each.name for each in fields(Record)))


def load_run(path: str | os.PathLike[str]) -> "StoredRun":
    """Open a run folder, finished or not. No trace is read until it is asked for."""
    folder = RunFolder(user_path(path))
    manifest = folder.read_manifest()
    return StoredRun(folder.path, manifest, sorted(folder.records(), key=lambda r: r.id))


@dataclass(frozen=True)
class StoredRun:
    """A run folder's manifest and episodes, with the figures that can be worked out from them."""

    path: Path
    manifest: Mapping[str, Any] = field(repr=False)
    """The contents of the run's run.json."""
    records: Sequence[Record] = field(repr=False)
    """The last attempt at each episode, in order of id."""

    def __iter__(self) -> Iterator[Record]:
        return iter(self.records)

    def __len__(self) -> int:
        return len(self.records)

    @property
    def complete(self) -> bool:
        return self.manifest.get("complete") is True

    @property
    def command(self) -> str:
        """The shell command that makes the run again."""
        return shlex.join(self.manifest.get("command") or ())

    def where(self, **values: object) -> Self:
        """The episodes whose fields have these values: `run.where(agent="basic", seed=0)`."""
        for name in values.keys() - set(_FIELDS):
            raise InputError(unknown("field", name, _FIELDS))
        kept = [r for r in self if all(getattr(r, name) == values[name] for name in values)]
        return replace(self, records=kept)

    def groups(self) -> dict[tuple[str, str], Self]:
        """The run split by benchmark and by agent with model. A user's own tests are `tests`."""
        parts = defaultdict(list)
        for record in self:
            parts[record.benchmark or "tests", record.entrant].append(record)
        return {key: replace(self, records=parts[key]) for key in sorted(parts)}

    def folder(self, record: Record) -> Path | None:
        """Where the episode's trace and screenshots are. None if it never started."""
        if record.trace is None:
            return None
        folder = self.path / record.trace
        if not folder.resolve().is_relative_to(self.path.resolve()):
            raise InputError(f"{self.path}: the trace of {record.id!r} is outside the run folder")
        return folder

    def trace(self, record: Record) -> dict[str, Any] | None:
        """An episode's trace.json, or None if it has none. It is read from disk at each call."""
        folder = self.folder(record)
        if folder is None or not (file := folder / TRACE_FILE).is_file():
            return None
        return read_versioned(file, "a trace", TRACE_FORMAT)

    def success_rate(self) -> statistics.Rate | None:
        return statistics.success_rate(self._of_one_entrant())

    def mean_reward(self) -> float | None:
        return statistics.mean_reward(self._of_one_entrant())

    def pass_at_k(self, k: int) -> float:
        """pass@k: the chance that any of k seeds passes, averaged over tasks."""
        return self._over_tasks(statistics.pass_at_k, k)

    def pass_hat_k(self, k: int) -> float:
        """pass^k: the chance that all of k seeds pass, averaged over tasks."""
        return self._over_tasks(statistics.pass_hat_k, k)

    def flaky_tasks(self) -> dict[str, tuple[int, int]]:
        """Each task that both passed and failed, with its passes and episodes. Errors aside."""
        return statistics.flaky_tasks(self._of_one_entrant())

    def failure_groups(self) -> list[FailureGroup]:
        """The failed episodes grouped by what they share, largest first, and then the errors."""
        return failure_groups(self)

    def errors_by_cause(self) -> dict[str, list[Record]]:
        """The episodes that ended in an error, grouped by cause, the commonest first."""
        causes = defaultdict(list)
        for record in self:
            if record.outcome == "error":
                causes[cause_of(record)].append(record)
        return dict(sorted(causes.items(), key=lambda item: (-len(item[1]), item[0])))

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each episode, with a column for each field and for each limit."""
        try:
            import pandas
        except ImportError:
            raise InputError(
                "to_pandas needs pandas. Run `pip install 'pytest-webagent[pandas]'`."
            ) from None
        plain = [name for name in _FIELDS if name not in ("limits", "conditions")]
        limits = sorted({name for record in self for name in record.limits})
        rows = [
            [
                *(getattr(record, name) for name in plain),
                float(record.outcome == "passed") if record.counts else None,
                cause_of(record) if record.outcome == "error" else None,
                *(record.limits.get(name) for name in limits),
            ]
            for record in self
        ]
        columns = [*plain, "success", "cause", *(f"limits.{name}" for name in limits)]
        numbers = dict.fromkeys(("success", "reward", "cost", "judge_cost"), "float64")
        return pandas.DataFrame(rows, columns=columns).astype(numbers)

    def _of_one_entrant(self) -> Sequence[Record]:
        """The run's records, refused if they are of several agents or models."""
        if len(entrants := sorted({record.entrant for record in self})) > 1:
            raise InputError(
                f"{self.path} holds several agents or models ({'; '.join(entrants)}), and one "
                f"figure would mix them. Choose with .where(entrant={entrants[0]!r}) or .groups()."
            )
        return self.records

    def _over_tasks(self, chance: Callable[[int, int, int], float], k: int) -> float:
        tasks = statistics.outcomes_by_task(self._of_one_entrant())
        if not tasks:
            raise InputError(f"{self.path}: no episode was graded")
        task, fewest = min(tasks.items(), key=lambda item: len(item[1]))
        if not 1 <= k <= len(fewest):
            raise InputError(f"k must be from 1 to {len(fewest)}, the episodes of {task}, not {k}")
        return fmean(chance(sum(outcomes), len(outcomes), k) for outcomes in tasks.values())
