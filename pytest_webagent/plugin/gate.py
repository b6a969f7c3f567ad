"""Let the gate decide the exit code, and show known failures as xfail."""

import shlex
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from pytest_webagent.core.atomic import why_unwritable, write_atomically
from pytest_webagent.core.errors import InputError
from pytest_webagent.plugin.entrants import Cassettes
from pytest_webagent.plugin.recordings import waiting_recordings
from pytest_webagent.results.baseline import Baseline
from pytest_webagent.results.gate import Circumstances, judge
from pytest_webagent.results.record import Record
from pytest_webagent.results.update import Recordings, place_recordings, update_baseline
from pytest_webagent.results.verdict import VERDICT_FILE, GateVerdict

if TYPE_CHECKING:
    from pytest_webagent.plugin.run import Run

_MOST_LISTED = 20


class Gate:
    """A worker marks the known failures. The process that the user started gives the verdict."""

    def __init__(self, run: "Run") -> None:
        self._run, self._config, self._settings = run, run.config, run.settings
        self._is_worker = hasattr(run.config, "workerinput")
        self._baseline = self._load_baseline()
        self._verdict: GateVerdict | None = None
        self._failures: list[str] = []
        self._failed_reports = 0
        self._tolerated: set[str] = set()
        self._interrupted = False

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """A worker on another machine has no such file."""
        node.workerinput["webagent_baseline"] = self._baseline and self._baseline.text()

    def pytest_keyboard_interrupt(self) -> None:
        """Also heard for `pytest.exit`, which may ask for exit code 0."""
        self._interrupted = True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self,
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        failed = self._failed_episodes(report) if report.failed else []
        if failed and all(map(self._is_known, failed)):
            report.outcome, report.wasxfail = "skipped", "a known failure in the baseline"
        return report

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._failed_reports += 1
            self._failures.append(f"{report.nodeid} (collection)")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        records = _records(report)
        if report.passed:
            self._tolerated |= {record.id for record in records if record.outcome == "failed"}
        if not report.failed:
            return
        self._failed_reports += 1
        # An error is judged by its record, since another attempt may take its place.
        if not self._failed_episodes(report) and all(r.outcome != "error" for r in records):
            phase = f" ({report.when})" if report.when in ("setup", "teardown") else ""
            self._failures.append(report.nodeid + phase)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        codes = pytest.ExitCode
        if self._is_worker or self._run.runs_nothing or exitstatus == codes.USAGE_ERROR:
            return
        if session.testsfailed > self._failed_reports:  # As pytest-cov does for low coverage.
            self._failures.append("another plugin failed the run")
        self._verdict = self._decide(exitstatus)
        if not self._verdict.passed and session.exitstatus == codes.OK:
            session.exitstatus = codes.TESTS_FAILED
        elif self._verdict.passed and session.exitstatus == exitstatus == codes.TESTS_FAILED:
            session.exitstatus = codes.OK
        folder = self._run.folder.path
        if folder.exists() or self._settings.out:
            with self._run.controller.journal.writing():
                folder.mkdir(parents=True, exist_ok=True)
                write_atomically(folder / VERDICT_FILE, self._verdict.markdown())

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if (verdict := self._verdict) is None:
            return
        terminalreporter.write_sep("=", "webagent gate")
        for line in verdict.details(None if self._config.get_verbosity() > 0 else _MOST_LISTED):
            terminalreporter.write_line(line)
        passed = verdict.passed
        terminalreporter.write_line(verdict.headline, bold=True, green=passed, red=not passed)

    def _load_baseline(self) -> Baseline | None:
        path, update = self._settings.baseline, self._settings.baseline_update
        if self._is_worker:
            text = self._config.workerinput["webagent_baseline"]  # type: ignore[attr-defined]
            return Baseline.parse(text) if text else None
        if path is None and update:
            raise InputError("--webagent-baseline-update needs --webagent-baseline=FILE")
        if path is not None and update and (cause := why_unwritable(path.resolve())):
            raise InputError(f"the baseline {path} cannot be written, as {cause}")
        return None if path is None else Baseline.read(path, missing_ok=update)

    def _failed_episodes(self, report: pytest.TestReport) -> list[Record]:
        """Those that account for a test's failure. None do if the test failed for another cause."""
        records = _records(report)
        if report.when != "call" or any(record.outcome == "error" for record in records):
            return []
        failed = [record for record in records if record.outcome == "failed"]
        if self._baseline is None or self._settings.baseline_update:
            return failed
        return [record for record in failed if not self._baseline.tolerates(record)]

    def _is_known(self, record: Record) -> bool:
        if self._baseline is None:
            return False
        if not self._settings.baseline_update:
            return self._baseline.knows_failure(record)
        if self._settings.accept_regressions or self._baseline.earlier.counterpart(record) is None:
            return True
        return self._baseline.knows_failure(record) and not self._baseline.tolerates(record)

    def _decide(self, exitstatus: int) -> GateVerdict:
        settings, controller = self._settings, self._run.controller
        ended = controller.complete or exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED
        flags = [f"--webagent-out={self._run.folder.path}", "--webagent-resume"]
        flags.append("--webagent-accept-regressions")
        circumstances = Circumstances(
            complete=ended and not self._interrupted,
            failures=self._failures,
            absence=controller.absences(),
            to_accept=f"to accept this run without paying again, add: {shlex.join(flags)}",
        )
        if settings.baseline and settings.baseline_update:
            return update_baseline(
                settings.baseline,
                controller.records.values(),
                circumstances,
                fail_under=settings.fail_under,
                fail_under_reward=settings.fail_under_reward,
                allow_drift=settings.allow_drift,
                tolerated=self._tolerated,
                accept_regressions=settings.accept_regressions,
                recordings=self._recordings(),
            )
        verdict = judge(
            controller.records.values(),
            self._baseline,
            circumstances,
            rule=settings.gate_rule,
            fail_under=settings.fail_under,
            fail_under_reward=settings.fail_under_reward,
            allow_drift=settings.allow_drift,
        )
        recordings = self._recordings()
        if recordings and settings.shard:  # Another shard may have lost a pass.
            verdict.figures.append("the recordings wait in the run folder for `webagent merge`")
        elif self._baseline is not None:
            place_recordings(
                verdict,
                recordings,
                controller.records.values(),
                self._baseline,
                circumstances,
                accept_regressions=settings.accept_regressions,
            )
        return verdict

    def _recordings(self) -> Recordings:
        cassettes = Cassettes.of(self._settings, self._config.rootpath)
        if cassettes is None or not cassettes.staged:
            return {}
        records = self._run.controller.records.values()
        return waiting_recordings(records, self._run.folder.cassettes, cassettes)


def _records(report: pytest.TestReport) -> list[Record]:
    return [Record.from_json(line) for line in getattr(report, "webagent", {}).get("records", ())]
