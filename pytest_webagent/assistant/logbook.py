"""The assistant's run folder, and what it says of each goal."""

from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from pytest_webagent.assistant.settings import Settings
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.folders import new_run_path
from pytest_webagent.results.folder import RunFolder, explain_write_error
from pytest_webagent.results.provenance import git_state, now, versions, without_credentials
from pytest_webagent.results.record import Identity, Record
from pytest_webagent.results.trace import write_trace

JSON_FORMAT = 1


@dataclass(frozen=True)
class Result:
    """How one goal went."""

    record: Record = field(repr=False)
    episode: Episode | None
    """None for a goal of a chain that was skipped."""
    folder: Path
    """The run folder."""
    replay_id: str
    """That folder's name, a full stop, and the number of this goal's line in episodes.jsonl."""

    def __bool__(self) -> bool:
        """A result is true if its goal was finished, so that `assert run_goal(...)` can fail."""
        return self.finished

    @property
    def id(self) -> str:
        return self.record.task

    @property
    def finished(self) -> bool:
        """Its check held or, if it has none, the agent gave an answer."""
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


class Logbook:
    """Nothing is written before `open`."""

    def __init__(self, settings: Settings) -> None:
        self.folder = RunFolder((settings.out or new_run_path(Path.cwd())).absolute())
        self.results: list[Result] = []
        self._lines = 0
        self._settings, self._claim = settings, ExitStack()
        self._manifest: dict[str, Any] | None = None
        self._refuse_used_folder()

    def open(self, browser: str | None) -> None:
        if self._manifest is not None:
            return
        manifest = {
            "started": now(),
            "finished": None,
            "complete": False,
            "stopped": None,
            "settings": _stored(self._settings),
            "versions": versions() | {"browser": browser},
            "git": git_state(Path.cwd()),
        }
        try:
            self._claim.enter_context(self.folder.claimed())
            self._refuse_used_folder()
            self.folder.hide_from_git()
            self.folder.write_manifest(manifest)
        except OSError as error:
            raise InputError(explain_write_error(error, self.folder.path)) from None
        self._manifest = manifest

    def add(self, identity: Identity, episode: Episode) -> Result:
        write_trace(path := self.folder.episode(identity.id), identity.id, episode)
        trace = path.relative_to(self.folder.path).as_posix()
        return self._append(Record.of(identity, episode, trace=trace), episode)

    def skip(self, identity: Identity, goal: str, why: str, *, blocked: bool) -> Result:
        """A goal that is `blocked` by one that did not finish counts as a miss."""
        record = Record(
            **asdict(identity), outcome="skipped", goal=goal, detail=why, blocked=blocked
        )
        return self._append(record, None)

    def close(self, stopped: str | None) -> None:
        with self._claim:
            if self._manifest is not None:
                ended = {"finished": now(), "complete": not stopped, "stopped": stopped}
                self.folder.write_manifest(self._manifest | ended)

    def _append(self, record: Record, episode: Episode | None) -> Result:
        self.folder.append(record)
        self._lines += 1
        path = self.folder.path
        self.results.append(Result(record, episode, path, f"{path.name}.{self._lines}"))
        return self.results[-1]

    def _refuse_used_folder(self) -> None:
        if self.folder.manifest.exists():
            raise InputError(f"--out: {self.folder.path} holds a run already. Name another folder.")


def _stored(settings: Settings) -> dict[str, list[str]]:
    """As a run of pytest has them. An agent that is an object is named in each record."""
    stored = {}
    for setting in fields(settings):
        value = getattr(settings, setting.name)
        if value != setting.default and isinstance(value, str | int | float | tuple | Path):
            value = ("on" if value else "off") if isinstance(value, bool) else value
            items = value if isinstance(value, tuple) else [value]
            stored[setting.name] = [without_credentials(str(item)) for item in items]
    return stored
