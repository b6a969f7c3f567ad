"""What pytest's arguments ask of the plugin. Every pytest run imports this, so it stays light."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pytest

COLLECTED_FILES = tuple(f".webagent.{ending}" for ending in ("yaml", "yml", "json", "jsonl"))
_BENCHMARK_ID = re.compile(r"(?:([^\[]*)(/|::))?webagent/([^\[]+?)(?<!\.py)::(test(?:\[.*\])?)")
_GATE_FLAGS = ("--webagent-baseline", "--webagent-fail-under")
_SELECTING_FLAGS = ("-k", "-m", "--lf", "--last-failed", "--deselect")


class BenchmarkId(NamedTuple):
    """An argument that is the id of a benchmark's test, which has no file for pytest to find."""

    argument: str
    root: Path
    """The root directory of the run that printed the id."""
    benchmark: str
    test: str
    """The test's name, such as `test[click-test-seed0]`."""


def is_collected_file(path: Path) -> bool:
    """Whether a file's name makes it a task file that is collected where it lies."""
    return path.name.lower().endswith(COLLECTED_FILES)


def named_paths(config: pytest.Config) -> list[tuple[Path, str]]:
    """Each path among pytest's arguments, with what follows its `::`."""
    parts = (str(each).partition("::") for each in config.getoption("file_or_dir") or ())
    here = config.invocation_params.dir
    return [(Path(os.path.normpath(here / path)), rest) for path, _, rest in parts]


def benchmark_ids(config: pytest.Config) -> list[BenchmarkId]:
    """The arguments that are ids of benchmarks' tests."""
    here, ids = config.invocation_params.dir, []
    for argument in map(str, config.getoption("file_or_dir") or ()):
        found = _BENCHMARK_ID.fullmatch(argument)
        if found and not os.path.isfile(here / argument.partition("::")[0]):  # noqa: PTH113
            root = Path(os.path.normpath(here / (found[1] or "")))
            ids.append(BenchmarkId(argument, root, found[3], found[4]))
    return ids


def arguments_for_another_root(config: pytest.Config) -> list[str] | None:
    """The arguments to start pytest again with, if a benchmark's id is from another project.

    pytest finds the ini file from the paths that exist, so `shop/webagent/tasks::test` is turned
    into `shop::webagent/tasks::test`.
    """
    rooted = {
        each.argument: f"{each.root}::webagent/{each.benchmark}::{each.test}"
        for each in benchmark_ids(config)
        if each.root != config.rootpath and each.root.is_dir()
    }
    given = list(map(str, config.invocation_params.args))
    words = [rooted.get(word, word) for word in given]
    return words if words != given else None


def has_flag(config: pytest.Config, flags: Iterable[str]) -> bool:
    """Whether the command line itself, and not `addopts`, has a flag that starts like these."""
    return any(str(word).startswith(tuple(flags)) for word in config.invocation_params.args)


def runs_benchmarks_alone(config: pytest.Config) -> bool:
    """Whether the command line names a benchmark and no path.

    A benchmark from the ini file, `addopts` or a variable runs beside the project's own tests.
    """
    return has_flag(config, ["--webagent-benchmark"]) and not named_paths(config)


def names_only_tests(config: pytest.Config) -> bool:
    """Whether pytest's arguments are files or test ids, with no folder among them."""
    paths = named_paths(config)
    return bool(paths) and not any(os.path.isdir(path) and not rest for path, rest in paths)  # noqa: PTH112


def needs_no_episode(config: pytest.Config) -> bool:
    """Whether the command line picks some tests and asks for no gate, so none need play one."""
    picks = names_only_tests(config) or has_flag(config, _SELECTING_FLAGS)
    return picks and not has_flag(config, _GATE_FLAGS)
