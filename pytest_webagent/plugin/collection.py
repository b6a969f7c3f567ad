"""Make a test of each task, seed and agent: with no test file, or from the marker."""

from collections.abc import Generator
from types import ModuleType
from typing import TYPE_CHECKING, Any

import pytest

from pytest_webagent.core.errors import InputError
from pytest_webagent.core.spec import Spec
from pytest_webagent.plugin.cases import Selection
from pytest_webagent.plugin.entrants import name_of

if TYPE_CHECKING:
    from pytest_webagent.plugin.run import Run


class BenchmarkModule(pytest.Module):
    """Its path is the root directory: under a made-up path, `--lf` would drop its tests."""

    selection: Selection

    def _getobj(self) -> ModuleType:
        from pytest_webagent.plugin import suite

        return suite


class BenchmarkCollector:
    def __init__(self, selections: list[Selection]) -> None:
        self._selections = selections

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
                module = BenchmarkModule.from_parent(
                    collector, path=collector.config.rootpath, name=name, nodeid=name
                )
                module.selection = selection
                report.result.append(module)
        return report


def runs_benchmarks_alone(config: pytest.Config) -> bool:
    """Whether the command line names a benchmark and no path.

    A benchmark from the ini file, `addopts` or a variable runs beside the project's own tests.
    """
    words = (str(word).partition("=")[0] for word in config.invocation_params.args)
    return "--webagent-benchmark" in words and config.args_source != pytest.Config.ArgsSource.ARGS


def parametrize(run: "Run", metafunc: pytest.Metafunc) -> None:
    try:
        _over_cases(run, metafunc)
        _over_entrants(run, metafunc)
    except InputError as error:
        run.bad_input.append(f"{error} (in {metafunc.definition.nodeid})")


def _over_cases(run: "Run", metafunc: pytest.Metafunc) -> None:
    definition = metafunc.definition
    if isinstance(definition.parent, BenchmarkModule):
        selection = definition.parent.selection
    elif marker := definition.get_closest_marker("webagent_benchmark"):
        if len(marker.args) != 1 or not isinstance(marker.args[0], str):
            raise InputError("the marker webagent_benchmark takes one name, such as 'miniwob'")
        if "webagent_task" not in metafunc.fixturenames:
            raise InputError("a test marked webagent_benchmark must take the fixture webagent_task")
        spec = Spec.parse(marker.args[0])
        own = {k: str(v) for k, v in marker.kwargs.items() if k not in run.MARKER_OPTIONS}
        selection = run.select(Spec(spec.name, {**spec.settings, **own}), definition)
    else:
        return
    labels = [case.label for case in selection.cases]
    metafunc.parametrize("webagent_task", selection.cases, ids=labels, indirect=True)


def _over_entrants(run: "Run", metafunc: pytest.Metafunc) -> None:
    """A test keeps its plain id while there is only one agent and model to run it with."""
    definition, used = metafunc.definition, set(metafunc.fixturenames)
    rows: dict[str, dict[str, Any]] = {}
    if "_webagent_agent" in used:
        for entrant in run.entrants_for(definition):
            if "_webagent_model" in used:
                row = {"_webagent_agent": entrant.agent, "_webagent_model": entrant.model}
                rows[repr(entrant)] = row
            else:
                rows[entrant.agent.name] = {"_webagent_agent": entrant.agent}
    elif "_webagent_model" in used:
        rows = {str(name_of(m)): {"_webagent_model": m} for m in run.named_models(definition)}
    if len(rows) > 1:
        names = list(next(iter(rows.values())))
        marked = [
            pytest.param(*row.values(), id=label, marks=pytest.mark.webagent_entrant(label))
            for label, row in rows.items()
        ]
        metafunc.parametrize(names, marked, indirect=True)


def put_sync_playwright_last(items: list[pytest.Item]) -> None:
    """Once pytest-playwright has started, no pytest-asyncio test can run, ours included."""

    def uses(item: pytest.Item, *names: str) -> bool:
        return not set(names).isdisjoint(getattr(item, "fixturenames", ()))

    def is_sync_playwright(item: pytest.Item) -> bool:
        return uses(item, "playwright") and not item.get_closest_marker("asyncio")

    ours = (item for item in items if uses(item, "webagent", "webagent_browser"))
    if any(item.get_closest_marker("asyncio") for item in ours):
        items.sort(key=is_sync_playwright)
