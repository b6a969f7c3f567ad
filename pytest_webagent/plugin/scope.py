"""What the options and paths of a run take in, before it is cut into shards."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from pytest_webagent.results.scope import Scope

if TYPE_CHECKING:
    from pytest_webagent.plugin.run import Run


def is_full(run: "Run") -> bool:
    """No option or argument has picked among the tests."""
    config, option = run.config, run.config.option
    narrowed = option.keyword or option.markexpr or option.deselect or getattr(option, "lf", 0)
    by_path = _has_paths(config) and any(not Path(each).is_dir() for each in config.args)
    return all(each.whole for each in run.selections) and not (narrowed or by_path)


def scope_of(run: "Run", *, deselected: bool) -> Scope:
    option, settings = run.config.option, run.settings
    if deselected or option.ignore or option.ignore_glob or not is_full(run):
        return Scope()
    benchmarks = [selection.benchmark for selection in run.selections]
    every = {
        f"{b.name}/{name}" for b in benchmarks for names in b.splits.values() for name in names
    }
    return Scope(
        folders=list(_searched(run)),
        benchmarks=[benchmark.name for benchmark in benchmarks],
        tasks=None if settings.tasks or settings.split else sorted(every),
    )


def _searched(run: "Run") -> Iterator[str]:
    """Where pytest looked for the user's tests."""
    config, root = run.config, run.config.rootpath
    for argument in config.args if _has_paths(config) or not run.selections else ():
        folder = Path(os.path.normpath(config.invocation_params.dir / argument))
        if root.is_relative_to(folder):
            yield "."
        elif folder.is_relative_to(root):
            yield folder.relative_to(root).as_posix()


def _has_paths(config: pytest.Config) -> bool:
    return config.args_source == pytest.Config.ArgsSource.ARGS
