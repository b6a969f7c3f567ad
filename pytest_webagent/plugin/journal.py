"""Write the run folder as results come in, so that a run can be resumed from any moment."""

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_webagent.plugin.collection import runs_benchmarks_alone
from pytest_webagent.plugin.option import OPTIONS
from pytest_webagent.plugin.options import Settings
from pytest_webagent.plugin.resume import stored_settings
from pytest_webagent.results.folder import explain_write_error
from pytest_webagent.results.provenance import git_state, now, versions, without_credentials
from pytest_webagent.results.record import Record

if TYPE_CHECKING:
    from pytest_webagent.plugin.run import Run


class Journal:
    """Nothing is written before there is something to say. A write that fails stops the run."""

    def __init__(self, run: "Run") -> None:
        self.selected: list[str] = []
        self.uncollected: list[str] = []
        self.shard: dict[str, Any] | None = None
        self._run, self._folder = run, run.folder
        self._manifest: dict[str, Any] | None = None

    @property
    def is_open(self) -> bool:
        return self._manifest is not None

    def add(self, event: Mapping[str, Any] | None, records: Iterable[Record] = ()) -> None:
        with self.writing():
            self._open()
            if event is not None:
                self._folder.append_event(event)
            for record in records:
                self._folder.append(record)

    def note_browser(self, version: str) -> None:
        with self.writing():
            if not (manifest := self._open())["versions"].get("browser"):
                manifest["versions"]["browser"] = version
                self._folder.write_manifest(manifest)

    def close(self, *, complete: bool, stopped: str | None) -> None:
        with self.writing():
            ended = {"finished": now(), "complete": complete, "stopped": stopped}
            self._folder.write_manifest(self._open() | ended)

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._run.stop(explain_write_error(error, self._folder.path))

    def _open(self) -> dict[str, Any]:
        if self._manifest is None:
            folder = self._folder
            self._run.claim_folder()
            folder.hide_from_git()
            manifest = self._resumed() if folder.manifest.exists() else self._started()
            manifest |= {"finished": None, "complete": False, "stopped": None, "shard": self.shard}
            folder.write_manifest(manifest)
            folder.append_event({"selected": self.selected, "uncollected": self.uncollected})
            if self.shard:
                folder.append_event({"scope": asdict(self._run.controller.scope)})
            self._manifest = manifest
        return self._manifest

    def _started(self) -> dict[str, Any]:
        config = self._run.config
        return {
            "started": now(),
            "resumed": [],
            "arguments": [without_credentials(a) for a in config.invocation_params.args],
            "command": _command(config, self._run.settings),
            "directory": Path(
                os.path.relpath(config.invocation_params.dir, config.rootpath)
            ).as_posix(),
            "settings": stored_settings(self._run.settings, config.invocation_params.dir),
            "versions": versions(),
            "git": git_state(config.rootpath),
        }

    def _resumed(self) -> dict[str, Any]:
        manifest = self._folder.read_manifest()
        session = {"started": now(), "git": git_state(self._run.config.rootpath)}
        return manifest | {"resumed": [*manifest.get("resumed", ()), session]}


def _command(config: pytest.Config, settings: Settings) -> list[str]:
    """What makes this run again, in a new folder, with no PYTEST_* variable set."""
    given = [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *config.invocation_params.args]
    valued = {option.flag for option in OPTIONS.values() if option.metavar}
    others = [
        word
        for before, word in zip(["", *given], given, strict=False)
        if not word.startswith("--webagent-") and before not in valued
    ]
    flags, once = (
        settings.as_flags(config.invocation_params.dir),
        ("out", "resume", "baseline_update", "accept_regressions"),
    )
    # As a flag with no path, a benchmark from the ini file would leave out the Python tests.
    named_paths = config.args_source == pytest.Config.ArgsSource.ARGS
    if settings.benchmark and not named_paths and not runs_benchmarks_alone(config):
        here = config.invocation_params.dir
        others += [os.path.relpath(here / path, here) for path in config.args]
    ours = [flag for name, group in flags.items() if name not in once for flag in group]
    return [without_credentials(word) for word in ("pytest", *others, *ours)]
