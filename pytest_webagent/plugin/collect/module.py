"""The pytest module that holds the tests of one benchmark or task file."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from types import ModuleType
from typing import TYPE_CHECKING, Any

import pytest

from pytest_webagent.core.errors import InputError, unknown
from pytest_webagent.core.task import is_relative
from pytest_webagent.plugin import pytest_internals
from pytest_webagent.plugin.options import spell
from pytest_webagent.runner.cases import Case, Selection, task_file_of

if TYPE_CHECKING:
    from pytest_webagent.benchmarks.taskfile.suite import TaskSuite

IS_ONE_OF_SEVERAL: pytest.StashKey[bool] = pytest.StashKey()
"""On a test: whether parametrized fixtures make others with the same case, agent and model."""


class BenchmarkModule(pytest.Module):
    """The tests of a benchmark or task file.

    They are `FILE::TASK` in a file that pytest found by itself, and `webagent/NAME::test[TASK]`
    for whatever `--webagent-benchmark` names.
    """

    def __init__(
        self, *, select: Callable[[], Selection], is_named: bool = False, **arguments: Any
    ) -> None:
        super().__init__(**arguments)
        self._select, self.is_named = select, is_named
        self.parameters: list[Any] = []
        """The cases of the function whose tests are being made, for `Matrix` to parametrize it."""
        self.obj = ModuleType(self.name)  # In place of the one that pytest would import.
        self.obj.__file__ = str(self.path) if self.path.is_file() else __file__

    @cached_property
    def selection(self) -> Selection:
        return self._select()

    def collect(self) -> list[pytest.Item]:
        try:
            return self.tests()
        except InputError as error:
            raise self.CollectError(f"webagent: {spell(str(error))}") from None

    def tests(self) -> list[pytest.Item]:
        """Make the module's tests. A mistake in its task file raises an InputError."""
        cases, file = self.selection.cases, task_file_of(self.selection.benchmark)
        if file is None:
            return self._tests_of("test", _test_function(), cases)
        by_task = defaultdict(list)
        for case in cases:
            by_task[case.name].append(case)
        return [item for each in by_task.values() for item in self._tests_of_task(file, each)]

    def _tests_of_task(self, file: "TaskSuite", cases: Sequence[Case]) -> list[pytest.Item]:
        """The tests of one task. It has a function of its own, to carry its fixtures and marks."""
        task, test = cases[0].name, file.tests[cases[0].name]
        if not self.is_named and ("::" in task or "[" in task):
            raise file.error(test.line, "an id cannot hold :: or [, which pytest's ids reserve")
        # Known before the test starts, as plugins such as pytest-django need them to be.
        site = ["webagent_site_url"] if is_relative(cases[0].task.url) else []
        fixtures = [*site, *test.fixtures]
        function = _test_function()
        for mark in [*marks_of(cases[0]), *map(pytest.mark.usefixtures, fixtures)]:
            function = mark(function)
        items = self._tests_of("test" if self.is_named else task, function, cases)
        keys = [_case_and_pair(item) for item in items]
        counts = Counter(keys)
        for item, key in zip(items, keys, strict=True):
            item.stash[IS_ONE_OF_SEVERAL] = counts[key] > 1
            title = item.name if self.is_named else f"{file.name}/{item.name}"
            place = file.path, test.line - 1, title
            item.reportinfo = partial(tuple, place)  # type: ignore[method-assign, assignment]
        return items

    def _tests_of(self, name: str, function: Any, cases: Sequence[Case]) -> list[pytest.Item]:
        """Have pytest make the tests of a function, as it would in a Python file."""
        labels = (
            case.label if self.is_named else case.label.removeprefix(case.name)[1:]
            for case in cases
        )
        self.parameters = [
            pytest.param(case, id=label or pytest.HIDDEN_PARAM)
            for case, label in zip(cases, labels, strict=True)
        ]
        setattr(self.obj, name, function)
        function.__test__ = True  # Whatever `python_functions` says.
        items: list[pytest.Item] = self.ihook.pytest_pycollect_makeitem(
            collector=self, name=name, obj=function
        )
        del function.__test__  # `-k` would match it.
        return items


def _test_function() -> Any:
    """A new copy of the test that plays one task."""

    # A plain function, because pytest-asyncio's auto mode would take over a coroutine.
    def test(webagent: Any, webagent_task: Any) -> None:
        __tracebackhide__ = True
        webagent.run(webagent_task)  # As in any test, a failure that is not read fails it.

    return test


def _case_and_pair(item: pytest.Item) -> tuple[object, object]:
    parameters = getattr(getattr(item, "callspec", None), "params", {})
    pair = item.get_closest_marker("webagent_pair")
    return parameters.get("webagent_task"), pair and pair.args


def marks_of(case: Case) -> Iterator[pytest.MarkDecorator]:
    """The markers that a task file gives a task. An unknown one is reported at its line."""
    file = task_file_of(case.source)
    for mark in file.tests[case.name].marks if file else ():
        assert file is not None
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                decorator = getattr(pytest.mark, mark.name)
            for each in caught:
                warnings.warn_explicit(each.message, each.category, str(file.path), mark.line)
        except (pytest.fail.Exception, Warning) as error:
            raise file.error(mark.line, f"in marks: {error}") from None
        yield decorator.with_args(*mark.args, **mark.kwargs)


def check_fixtures(item: pytest.Item, case: Case) -> None:
    """Refuse a task file's test if it lacks a fixture that the file names."""
    if (file := task_file_of(case.source)) is None:
        return
    for name, line in file.tests[case.name].fixtures.items():
        if name != "request" and name not in pytest_internals.fixtures_used_by(item):
            known = [each for each in pytest_internals.fixtures_visible_to(item) if each[0] != "_"]
            fault = f"{item.name} must ask for {name}, as it runs this file's tasks itself"
            fault = fault if name in known else unknown("fixture", name, known)
            raise file.error(line, f"in fixtures: {fault}")


def check_site(item: pytest.Item, case: Case) -> None:
    """Refuse a task file's test if its url is relative and, once it is set up, it has no site."""
    file, values = task_file_of(case.source), getattr(item, "funcargs", {})
    if file and is_relative(case.task.url) and not values.get("webagent_site_url"):
        raise file.error(
            file.tests[case.name].line,
            "this task's url is relative or missing, and no site is named. Give the file a "
            "base_url, or define the fixture webagent_site_url in a conftest.py",
        )
