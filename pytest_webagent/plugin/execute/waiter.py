"""Hold a test until its dependencies have ended, then start it, skip it or reset its site."""

from collections.abc import Generator

import pytest

from pytest_webagent.core.benchmark import Stateful
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop
from pytest_webagent.plugin.collect.benchmarks import case_of
from pytest_webagent.plugin.collect.plan import TestPlan
from pytest_webagent.plugin.pytest_internals import skip_at_the_test
from pytest_webagent.plugin.xdist.files import RemoteWorkerFiles
from pytest_webagent.plugin.xdist.processes import STOPPED, Process, WorkerChannel
from pytest_webagent.runner.dependencies import DependencyState, Permit


class DependencyWaiter:
    """A pytest plugin that holds each test until its dependencies have ended."""

    def __init__(
        self,
        process: Process,
        plan: TestPlan,
        state: DependencyState | None,
        files: RemoteWorkerFiles | None,
    ) -> None:
        """Ask `state` when a test may start or, if that is None, ask xdist's controller."""
        self._process, self._plan, self._state, self._files = process, plan, state, files
        self._places = {item: place for place, item in enumerate(plan.items)}
        self._permit = Permit()
        self._passed = self._has_reset = False
        self._unmet: tuple[str, ...] = ()
        """The requirements for which the running test was skipped, unless a marker came first."""

    # Around all other plugins, so that none of them sees a test that never starts.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        permit = self._wait_for(item)
        if permit is None or self._process.is_stopped:
            item.session.shouldfail = (
                STOPPED if self._process.is_stopped else "the run was cut short"
            )
            raise item.session.Failed(item.session.shouldfail)
        self._permit, self._passed, self._has_reset = permit, True, False
        result = yield
        if self._state is not None and item in self._places:
            self._state.finish(self._places[item], passed=self._passed)
        if self._files is not None:
            self._files.clear()
        return result

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if self._permit.skip:
            self._unmet = self._permit.unmet
            skip_at_the_test(self._permit.skip)
        if self._permit.reset and not self._has_reset and not item.config.option.setuponly:
            self._reset(item)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if self._unmet:
            report.webagent_unmet, self._unmet = list(self._unmet), ()  # type: ignore[attr-defined]
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "setup":
            self._passed = True  # Another plugin may run a test again.
            report.webagent_reset = self._has_reset  # type: ignore[attr-defined]
        self._passed &= report.passed

    def _wait_for(self, item: pytest.Item) -> Permit | None:
        """Wait for a test's permit to start. None means that the run is over."""
        if not self._plan.order.binds:
            return Permit()
        if self._state is None:
            assert isinstance(self._process, WorkerChannel)
            sent = self._process.wait_for_permit()
            return sent and Permit(*sent)
        permit = self._state.admit(self._places[item]) if item in self._places else Permit()
        if permit is None:
            self._process.stop(f"another plugin put {item.nodeid} before a test that it depends on")
        return permit

    def _reset(self, item: pytest.Item) -> None:
        """Reset the copy of the benchmark's sites that a test runs on."""
        case, instance = case_of(item), self._plan.instances[item]
        assert case is not None
        assert isinstance(case.source, Stateful)
        try:
            case.source.reset(instance)
        except Exception as error:
            message = f"instance {instance + 1} of {case.benchmark} could not be reset: {error}"
            raise EpisodeStop(Ending.SITE, message, fatal=True) from None
        self._has_reset = True
        if self._state is not None:
            self._state.has_reset(self._places[item])
