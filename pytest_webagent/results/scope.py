"""What a run looked through, which tells an episode that is gone from one that was left out."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from pytest_webagent.results.record import Record

Absence = Literal["not selected", "not reached", "not played", "gone"]
"""Why a baseline's episode has no record: it was left out on purpose, the run was cut short, its
test ran or was skipped without playing it, or a run of everything no longer holds it."""
_EPISODE_NUMBER = re.compile(r"#\d+$")


@dataclass(frozen=True)
class Scope:
    """Plain data, as a shard stores it for `webagent merge`. By default it covers nothing."""

    folders: Sequence[str] = ()
    """Those whose tests were all taken, from the root directory."""
    benchmarks: Sequence[str] = ()
    """Those whose default split was taken whole."""
    tasks: Sequence[str] | None = ()
    """The tasks of all their splits. None if tasks were chosen, so that any may exist still."""

    def absences(
        self, records: Collection[Record], tests: Iterable[str]
    ) -> Callable[[Record], Absence]:
        """For a run that was completed, with the node ids of the tests that ran or were skipped."""
        ran = set(tests)
        # A test with a copy for each entrant has another node id than its case.
        copies = {(record.case, record.entrant) for record in records}
        existing = {*(self.tasks or ()), *(record.task for record in records)}

        def absence(before: Record) -> Absence:
            case = _EPISODE_NUMBER.sub("", before.case)
            if case in ran or (case, before.entrant) in copies:
                return "not played"
            if before.benchmark and (self.tasks is None or before.task in existing):
                return "not selected"  # Another choice of tasks or seeds.
            file, is_test, _ = case.partition("::")
            if is_test:
                covered = any(map(PurePosixPath(file).is_relative_to, self.folders))
            else:
                covered = before.benchmark in self.benchmarks
            return "gone" if covered else "not selected"

        return absence
