"""The episodes that a process is playing, kept in the run folder for `webagent report --watch`."""

import base64
import json
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import Context
from dataclasses import dataclass, field
from typing import Any

from pytest_webagent.core.atomic import write_atomically
from pytest_webagent.core.episode import Step
from pytest_webagent.redaction.episode import step_without_secrets
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Identity
from pytest_webagent.results.trace import targets_of

_SECONDS_BETWEEN_WRITES = 1.0
_LONGEST_TEXT = 1000


@dataclass(eq=False)
class _Episode:
    """An attempt that is under way, and its latest step."""

    identity: Identity
    attempt: int
    secrets: Mapping[str, str]
    began: float = field(default_factory=time.monotonic)
    step: Step | None = None


class RunningEpisodes:
    """Keeps one file in the run's `running/` up to date with this process's episodes.

    A step costs its episode two assignments. A thread masks and writes the latest one, at most
    once a second, and then calls `on_write`.
    """

    def __init__(self, folder: RunFolder, on_write: Callable[[], object] = lambda: None) -> None:
        self._file, self._on_write = folder.running / f"{os.urandom(6).hex()}.json", on_write
        self._episodes: list[_Episode] = []
        self._changed, self._closed = False, threading.Event()
        self._thread = threading.Thread(target=self._keep, name="webagent-running", daemon=True)

    @contextmanager
    def playing(
        self, identity: Identity, attempt: int, secrets: Mapping[str, str]
    ) -> Iterator[Callable[[Step], None]]:
        """List an attempt as running for a block, and yield the function that takes its steps."""

        def on_step(step: Step) -> None:
            episode.step, self._changed = step, True

        if self._thread.ident is None:
            Context().run(self._thread.start)  # The thread is no part of this episode.
        self._episodes.append(episode := _Episode(identity, attempt, secrets))
        self._changed = True
        try:
            yield on_step
        finally:
            self._episodes.remove(episode)
            self._changed = True

    def write(self) -> None:
        """Write the file if anything has changed. A failure costs the run nothing."""
        if self._changed:
            self._changed = False
            text = json.dumps([_described(episode) for episode in self._episodes.copy()])
            try:
                self._file.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(self._file, text)
                self._on_write()
            except OSError:
                self._changed = True

    def close(self) -> None:
        """Stop writing, and remove the file."""
        self._closed.set()
        if self._thread.ident is not None:
            self._thread.join()
            with suppress(OSError):
                self._file.unlink()

    def _keep(self) -> None:
        while not self._closed.wait(_SECONDS_BETWEEN_WRITES):
            self.write()


def _described(episode: _Episode) -> dict[str, Any]:
    """An attempt as the file holds it. It has `seconds` so far, as machines' clocks differ."""
    identity, step = episode.identity, episode.step
    return {
        **{name: getattr(identity, name) for name in ("id", "case", "entrant", "test")},
        "attempt": episode.attempt,
        "seconds": time.monotonic() - episode.began,
        "step": step and _step(step_without_secrets(step, episode.secrets)),
    }


def _step(step: Step) -> dict[str, Any]:
    seen = step.observation
    texts = {
        "goal": seen.goal,
        "url": seen.url,
        "actions": "; ".join(map(str, step.actions)),
        "thought": step.thought or ("" if step.actions else step.reply),
        "error": step.error or "",
    }
    return {
        **{name: text[:_LONGEST_TEXT] for name, text in texts.items()},
        "number": seen.step,
        "targets": targets_of(step),
        "screenshot": seen.screenshot and base64.b64encode(seen.screenshot).decode(),
    }
