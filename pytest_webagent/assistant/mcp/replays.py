"""Find a goal's run by its replay id, and show it."""

import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

from pytest_webagent.assistant.result import Result
from pytest_webagent.core.errors import InputError
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Record
from pytest_webagent.viewer.build import export
from pytest_webagent.viewer.episode import StoredEpisode

_ID = re.compile(r"(\w[\w.-]{0,200})\.([1-9][0-9]{0,8})")


@dataclass(frozen=True)
class Replay:
    """One stored goal, as a replay id names it: a run folder and a line of its episodes.jsonl."""

    run: RunFolder
    line: int
    record: Record

    @classmethod
    def find(cls, runs: Path, replay_id: str) -> Self:
        """The goal with this replay id, or with an empty id the latest goal."""
        if not (found := _ID.fullmatch(replay_id.strip() or _latest(runs))):
            raise InputError(
                f"{replay_id[:300]!r} is not a replay id. Give the replay_id of a goal's result, "
                "such as 20250131-090000-3fa2.1"
            )
        run, line = RunFolder(runs / found[1]), int(found[2])
        records = islice(run.attempts(), line - 1, None) if run.manifest.is_file() else iter(())
        if (record := next(records, None)) is None:
            raise InputError(f"unknown replay id {replay_id!r}: there is no such run in {runs}")
        return cls(run, line, record)

    def page(self) -> Path:
        return export(self.run, self.record, self.run.path / "replays" / f"{self.line}.html")

    def to_json(self) -> dict[str, Any]:
        result = Result(self.record, None, self.run.path, f"{self.run.path.name}.{self.line}")
        steps = (StoredEpisode(self.run, self.record).trace or {}).get("steps", ())
        history = [
            {"url": step["observation"].get("url")}
            | {name: step.get(name) for name in ("thought", "actions", "error")}
            for step in steps
        ]
        return result.to_json() | {"html_path": str(self.page()), "history": history}


def _latest(runs: Path) -> str:
    folders = (RunFolder(each) for each in runs.glob("*"))
    logged = [run for run in folders if run.log.is_file() and run.log.stat().st_size]
    if not logged:
        raise InputError(f"there is no run in {runs} yet")
    run = max(logged, key=lambda run: run.log.stat().st_mtime_ns)
    return f"{run.path.name}.{sum(1 for _ in run.attempts())}"
