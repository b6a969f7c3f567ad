"""What the assistant says of one goal."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode
from pytest_webagent.results.record import Record

JSON_FORMAT = 1


@dataclass(frozen=True)
class Result:
    """The result of one goal: its answer, its episode and its run folder."""

    record: Record = field(repr=False)
    episode: Episode | None
    """The goal's episode, or None for a goal of a chain that was skipped."""
    folder: Path
    """The run folder."""
    replay_id: str
    """The run folder's name, a full stop, and the number of this goal's line in episodes.jsonl."""

    def __bool__(self) -> bool:
        """A result is true if its goal was finished, so that `assert run_goal(...)` can fail."""
        return self.finished

    @property
    def id(self) -> str:
        return self.record.task

    @property
    def finished(self) -> bool:
        """Whether the goal's check held or, if it has none, the agent gave an answer."""
        if self.record.outcome == "ungraded":
            return self.record.ending in (Ending.ANSWERED, Ending.DONE)
        return self.record.outcome == "passed"

    @property
    def answer(self) -> str | None:
        return self.record.answer

    @property
    def ending(self) -> str | None:
        return self.record.ending

    @property
    def detail(self) -> str:
        record = self.record
        unmet = record.outcome == "failed" and record.reason
        return f"{record.detail}; {unmet}" if unmet else record.detail

    @property
    def trace(self) -> Path | None:
        return self.folder / self.record.trace if self.record.trace else None

    def to_json(self) -> dict[str, Any]:
        """The object that `webagent run --json` prints."""
        stored = ("outcome", "url", "steps", "seconds", "input_tokens", "output_tokens", "cost")
        return {
            "format": JSON_FORMAT,
            "id": self.id,
            "goal": self.record.goal,
            **{name: getattr(self, name) for name in ("finished", "answer", "ending", "detail")},
            **{name: getattr(self.record, name) for name in stored},
            "run": str(self.folder),
            "replay_id": self.replay_id,
        }
