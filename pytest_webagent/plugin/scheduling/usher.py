"""In the process that runs a test: wait for its turn, then start it, skip it or reset its site."""

from collections.abc import Generator
from typing import TYPE_CHECKING

import pytest

from pytest_webagent.core.benchmark import Stateful
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop
from pytest_webagent.plugin.identity import case_of
from pytest_webagent.plugin.scheduling.agenda import Agenda
from pytest_webagent.plugin.scheduling.board import Board, Permit
from pytest_webagent.plugin.worker import STOPPED

if TYPE_CHECKING:
    from pytest_webagent.plugin.run import Run


class Usher:
    def __init__(self, run: "Run", agenda: Agenda, board: Board | None) -> None:
        """With no `board`, permits come from xdist's controller."""
        self._run, self._agenda, self._board = run, agenda, board
        self._places = {item: place for place, item in enumerate(agenda.items)}
        self._permit = Permit()
        self._passed = self._has_reset = False
        self._unmet: tuple[str, ...] = ()
        """The requirements for which the running test was skipped, unless a marker came first."""

    # Around all other plugins, so that none of them sees a test that never starts.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        permit = self._wait_for(item)
        if permit is None or self._run.is_stopped:
            item.session.shouldfail = STOPPED if self._run.is_stopped else "the run was cut short"
            raise item.session.Failed(item.session.shouldfail)
        self._permit, self._passed, self._has_reset = permit, True, False
        result = yield
        if self._board is not None and item in self._places:
            self._board.finish(self._places[item], passed=self._passed)
        if self._run.outpost is not None:
            self._run.outpost.clear()
        return result

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if self._permit.skip:
            self._unmet = self._permit.unmet
            raise pytest.skip.Exception(self._permit.skip, _use_item_location=True)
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
        if not self._agenda.order.binds:
            return Permit()
        if self._board is None:
            assert self._run.link is not None
            sent = self._run.link.permit()
            return sent and Permit(*sent)
        permit = self._board.admit(self._places[item]) if item in self._places else Permit()
        if permit is None:
            self._run.stop(f"another plugin put {item.nodeid} before a test that it depends on")
        return permit

    def _reset(self, item: pytest.Item) -> None:
        case, instance = case_of(item), self._agenda.instances[item]
        assert case is not None
        assert isinstance(case.source, Stateful)
        try:
            case.source.reset(instance)
        except Exception as error:
            message = f"instance {instance + 1} of {case.benchmark} could not be reset: {error}"
            raise EpisodeStop(Ending.SITE, message, fatal=True) from None
        self._has_reset = True
        if self._board is not None:
            self._board.has_reset(self._places[item])
