"""Let the gate decide pytest's exit code, and show known failures as xfail."""

import shlex
from collections.abc import Generator

import pytest

from pytest_webagent.core.atomic import write_atomically
from pytest_webagent.plugin.collect.arguments import needs_no_episode
from pytest_webagent.plugin.execute.reporter import records_in
from pytest_webagent.plugin.options import SETTINGS, runs_nothing
from pytest_webagent.plugin.report.collector import ResultCollector
from pytest_webagent.plugin.xdist.processes import Process, is_worker
from pytest_webagent.results.baseline import Baseline
from pytest_webagent.results.decision import Gate
from pytest_webagent.results.gate import RunFacts
from pytest_webagent.results.verdict import MOST_LISTED, VERDICT_FILE, GateVerdict
from pytest_webagent.runner.cassette_folder import CassetteFolder


class GateHooks:
    """A pytest plugin for a gated run. Any process marks known failures; the controller decides."""

    def __init__(self, config: pytest.Config, process: Process, collector: ResultCollector) -> None:
        self._config, self._settings, self._collector = config, config.stash[SETTINGS], collector
        if is_worker(config):  # One on another machine has no such file.
            text = process.shared["baseline"]
            self._gate = Gate(self._settings, Baseline.parse(text) if text else None)
        else:
            self._gate = Gate.load(self._settings)
            process.shared["baseline"] = self._gate.baseline and self._gate.baseline.text()
        self._verdict: GateVerdict | None = None
        self._failures: list[str] = []
        self._failed_reports = 0
        self._tolerated: set[str] = set()
        self._interrupted = False

    def pytest_keyboard_interrupt(self) -> None:
        self._interrupted = True  # Also by `pytest.exit`, which may ask for exit code 0.

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.failed and report.when == "call":
            failed = self._gate.failed_episodes(records_in(report))
            if failed and all(map(self._gate.is_known_failure, failed)):
                report.outcome, report.wasxfail = "skipped", "a known failure in the baseline"
        return report

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._failed_reports += 1
            self._failures.append(f"{report.nodeid} (collection)")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        records = records_in(report)
        if report.passed:
            self._tolerated |= {record.id for record in records if record.outcome == "failed"}
        if not report.failed:
            return
        self._failed_reports += 1
        if report.when != "call":  # A failed episode explains no failure of a fixture.
            records = [record for record in records if record.outcome == "error"]
        if not self._gate.accounts_for_failure(records):
            phase = f" ({report.when})" if report.when in ("setup", "teardown") else ""
            self._failures.append(report.nodeid + phase)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        codes, config = pytest.ExitCode, self._config
        if is_worker(config) or runs_nothing(config) or exitstatus == codes.USAGE_ERROR:
            return
        if self._has_nothing_to_judge():
            return
        if session.testsfailed > self._failed_reports:  # As pytest-cov does for low coverage.
            self._failures.append("another plugin failed the run")
        self._verdict = self._decide(exitstatus)
        if not self._verdict.passed and session.exitstatus == codes.OK:
            session.exitstatus = codes.TESTS_FAILED
        elif self._verdict.passed and session.exitstatus == exitstatus == codes.TESTS_FAILED:
            session.exitstatus = codes.OK
        folder = self._collector.writer.folder.path
        if folder.exists() or self._settings.out:
            with self._collector.writing():
                folder.mkdir(parents=True, exist_ok=True)
                write_atomically(folder / VERDICT_FILE, self._verdict.markdown())

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if (verdict := self._verdict) is None:
            return
        terminalreporter.write_sep("=", "webagent gate")
        for line in verdict.details(None if self._config.get_verbosity() > 0 else MOST_LISTED):
            terminalreporter.write_line(line)
        passed = verdict.passed
        terminalreporter.write_line(verdict.headline, bold=True, green=passed, red=not passed)

    def _has_nothing_to_judge(self) -> bool:
        """Whether the user picked only tests that play no episode, now and in the baseline."""
        collector, baseline = self._collector, self._gate.baseline
        if collector.records or not collector.complete or not needs_no_episode(self._config):
            return False
        absences = map(collector.absences(), baseline.records if baseline else ())
        return all(absence == "not selected" for absence in absences)

    def _decide(self, exitstatus: int) -> GateVerdict:
        collector, records = self._collector, self._collector.records.values()
        ended = collector.complete or exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED
        flags = shlex.join([*collector.resume_flags, "--webagent-accept-regressions"])
        circumstances = RunFacts(
            complete=ended and not self._interrupted,
            failures=self._failures,
            absence=collector.absences(),
            to_accept=f"to accept this run without paying again, add: {flags}",
        )
        cassettes, waiting = CassetteFolder.of(self._settings, self._config.rootpath), {}
        if cassettes is not None and cassettes.staged:
            waiting = cassettes.waiting_in(collector.writer.folder.cassettes, records)
        return self._gate.decide(records, circumstances, self._tolerated, waiting)
