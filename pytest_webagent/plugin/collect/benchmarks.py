"""Tell what a collected test is about: its task, its fixtures and the name of its episode."""

from typing import Any

import pytest

from pytest_webagent.core.environment import Standalone
from pytest_webagent.plugin.collect.arguments import is_collected_file
from pytest_webagent.plugin.collect.module import IS_ONE_OF_SEVERAL, BenchmarkModule
from pytest_webagent.runner.cases import Case


def is_generated(item: pytest.Item) -> bool:
    """Whether a test was made of a benchmark or task file, and is not the user's own function."""
    return isinstance(item.parent, BenchmarkModule)


def is_named_benchmark(item: pytest.Item) -> bool:
    """Whether a test was made for `--webagent-benchmark`, and so has no path in its id."""
    return isinstance(item.parent, BenchmarkModule) and item.parent.is_named


def task_file_path(item: pytest.Item) -> str | None:
    """The path from pytest's root of the `*.webagent.*` file that a test was made of."""
    root = item.config.rootpath
    is_inside = is_collected_file(item.path) and item.path.is_relative_to(root)
    return item.path.relative_to(root).as_posix() if is_inside else None


def case_name(item: pytest.Item) -> str:
    """The name of a generated test's episode in baselines and cassettes, such as `tasks/price`."""
    name = repr(case_of(item))
    if item.stash.get(IS_ONE_OF_SEVERAL, False):
        return f"{name}[{id_without_pair(item).rpartition('::')[2].partition('[')[2]}"
    return name


def uses(item: pytest.Item, *fixtures: str) -> bool:
    """Whether a test uses any of these fixtures."""
    return not set(fixtures).isdisjoint(getattr(item, "fixturenames", ()))


def parameters_of(item: pytest.Item) -> dict[str, Any]:
    """The values that a test is parametrized with, by name."""
    return getattr(getattr(item, "callspec", None), "params", {})


def case_of(item: pytest.Item) -> Case | None:
    """The benchmark's task and seed that a test is parametrized with, if any."""
    case = parameters_of(item).get("webagent_task")
    return case if isinstance(case, Case) else None


def needs_browser(item: pytest.Item) -> bool:
    """Whether a test needs a browser: its task brings no environment, or the test asks for one."""
    case = case_of(item)
    return case is None or not isinstance(case.task, Standalone) or uses(item, "webagent_browser")


def id_without_pair(item: pytest.Item) -> str:
    """A test's node id as it would be with only one agent and model named."""
    marker = item.get_closest_marker("webagent_pair")
    if marker is None:
        return item.nodeid
    label = marker.args[0].encode("unicode_escape").decode()  # As pytest writes an id.
    test, _, parameters = item.nodeid.removesuffix("]").partition("[")
    before, _, after = f"-{parameters}-".rpartition(f"-{label}-")
    rest = "-".join(filter(None, [before.removeprefix("-"), after.removesuffix("-")]))
    return f"{test}[{rest}]" if rest else test
