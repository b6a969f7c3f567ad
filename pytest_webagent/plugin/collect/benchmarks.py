"""Collect a benchmark's tests with no test file, and tell what a collected test is about."""

from collections.abc import Generator
from types import ModuleType
from typing import Any

import pytest

from pytest_webagent.core.environment import Standalone
from pytest_webagent.runner.cases import Case, Selection


class BenchmarkModule(pytest.Module):
    """The pytest module that holds one benchmark's tests."""

    selection: Selection
    suite: ModuleType

    def _getobj(self) -> ModuleType:
        return self.suite


class BenchmarkCollector:
    """A pytest plugin that adds a `BenchmarkModule` to the session for each named benchmark."""

    def __init__(self, selections: list[Selection], module: ModuleType) -> None:
        """`module` holds the test function that is run for each task."""
        self._selections, self._module = selections, module

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        if runs_benchmarks_alone(session.config):
            session.config.args = []

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session):
            for selection in self._selections:
                name = f"webagent/{selection.benchmark.name}"
                # Under a made-up path, `--lf` would drop its tests.
                module = BenchmarkModule.from_parent(
                    collector, path=collector.config.rootpath, name=name, nodeid=name
                )
                module.selection, module.suite = selection, self._module
                report.result.append(module)
        return report


def runs_benchmarks_alone(config: pytest.Config) -> bool:
    """Whether the command line names a benchmark and no path.

    A benchmark from the ini file, `addopts` or a variable runs beside the project's own tests.
    """
    words = (str(word).partition("=")[0] for word in config.invocation_params.args)
    return "--webagent-benchmark" in words and config.args_source != pytest.Config.ArgsSource.ARGS


def is_generated(item: pytest.Item) -> bool:
    """Whether a test was made for `--webagent-benchmark`, and is not the user's own function."""
    return isinstance(item.parent, BenchmarkModule)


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


def put_sync_playwright_last(items: list[pytest.Item]) -> None:
    """Move pytest-playwright's sync tests to the end, as no async test can run after them."""

    def is_sync_playwright(item: pytest.Item) -> bool:
        return uses(item, "playwright") and not item.get_closest_marker("asyncio")

    ours = (item for item in items if uses(item, "webagent", "webagent_browser"))
    if any(item.get_closest_marker("asyncio") for item in ours):
        items.sort(key=is_sync_playwright)
