"""Bring the working plugin to life, once, when a run turns out to use it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from pytest_webagent.core.folders import new_run_path

if TYPE_CHECKING:
    from pytest_webagent.plugin.options import Settings
    from pytest_webagent.plugin.run import Run

SETTINGS: pytest.StashKey[Settings] = pytest.StashKey()
_FOLDER: pytest.StashKey[Path] = pytest.StashKey()


def active(config: pytest.Config) -> Run | None:
    run: Run | None = config.pluginmanager.get_plugin("webagent-run")
    return run


def activate(config: pytest.Config) -> Run:
    if (run := active(config)) is None:
        from pytest_webagent.plugin.run import Run

        run = Run(config, config.stash[SETTINGS], run_folder(config))
        config.pluginmanager.register(run, "webagent-run")
    return run


def run_folder(config: pytest.Config) -> Path:
    """The same path in the controller and its workers. Nothing is written yet."""
    if hasattr(config, "workerinput"):
        return Path(config.workerinput["webagent_out"])
    default = new_run_path(config.invocation_params.dir)
    return config.stash.setdefault(_FOLDER, config.stash[SETTINGS].out or default)


@contextmanager
def usage_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        from pytest_webagent.core.errors import InputError

        if isinstance(error, InputError):
            raise pytest.UsageError(f"webagent: {error}") from None
        raise
