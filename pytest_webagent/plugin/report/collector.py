"""Gather the results of all tests and write the run folder, in pytest's main process."""

import os
import shlex
import signal
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pytest

from pytest_webagent.core.ending import Ending
from pytest_webagent.plugin.collect.arguments import runs_benchmarks_alone
from pytest_webagent.plugin.collect.plan import CollectionSummary
from pytest_webagent.plugin.execute.reporter import records_in
from pytest_webagent.plugin.options import SETTINGS, runs_nothing
from pytest_webagent.plugin.xdist.processes import Process, controller_of, handle_signal
from pytest_webagent.redaction import without_credentials
from pytest_webagent.results.folder import explain_write_error
from pytest_webagent.results.progress import CircuitBreaker, Progress
from pytest_webagent.results.record import Identity, Record
from pytest_webagent.results.resume import RunHistory, TestOutcome, check_selection
from pytest_webagent.results.scope import Absence, Scope
from pytest_webagent.results.writer import RunWriter
from pytest_webagent.settings import FrontEnd, Settings

_LONGEST_GIST = 300


class ResultCollector:
    """A pytest plugin that gathers the records on tests' reports, and writes the run folder.

    In an xdist worker it is made, but gets no reports and writes nothing.
    """

    def __init__(
        self, config: pytest.Config, process: Process, writer: RunWriter, history: RunHistory | None
    ) -> None:
        """`history` is what the run folder held, if the run is resumed."""
        self.writer = writer
        self.records: dict[str, Record] = {}
        """The last attempt at each episode of the whole run, earlier sessions included."""
        self.complete = False
        """Whether every selected test was run. This is known when the session has finished."""
        self.seconds = 0.0
        self.retried: list[Record] = []
        self.kept: list[str] = []
        """The tests that had finished before the run was resumed."""
        self.rerun: list[str] = []
        """The tests that had finished, but run again as they or what they need have changed."""
        self.scope = Scope()
        self._config, self._process, self._history = config, process, history
        self._has_baseline = config.stash[SETTINGS].baseline is not None
        self._started = time.monotonic()
        self.progress, self._breaker = Progress(0, 0, self._started), CircuitBreaker()
        self._summary, self._keeps_folder = CollectionSummary(), False
        self._tests: dict[str, TestOutcome] = {}
        self._own_agent: set[str] = set()
        self._uncollected: list[str] = []

    @property
    def stop_reason(self) -> str | None:
        return controller_of(self._config).stop_reason

    @property
    def resume_flags(self) -> list[str]:
        """The flags that carry this run on."""
        return [f"--webagent-out={self.writer.folder.path}", "--webagent-resume"]

    def begin(self, summary: CollectionSummary) -> None:
        """Start the run with the tests that collection found."""
        self._summary, history = summary, self._history
        self.scope, self._own_agent = Scope.from_json(summary.scope), set(summary.own_agent)
        if history is not None:
            check_selection(history.selected, summary.selected)
            self.records = dict(history.records)
            self.kept = sorted(set(summary.selected) - set(summary.to_run))
        self.progress = Progress(len(self.kept), len(summary.selected), time.monotonic())
        wanted = summary.planned or summary.shard or history
        self._keeps_folder = bool(wanted) and not runs_nothing(self._config)
        if not self._keeps_folder:
            return
        if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:  # A CI job is cancelled with it.
            handle_signal(self._config, signal.SIGTERM, signal.default_int_handler)
        # Noted now, so that these tests still run again if this session is cut short too.
        for test in summary.to_run:
            if history is not None and test in history.state.finished:
                self.rerun.append(test)
                self._write(asdict(replace(history.tests[test], again=True)))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A block that writes to the run folder. If a write fails, the run is stopped."""
        try:
            yield
        except OSError as error:
            self._process.stop(explain_write_error(error, self.writer.folder.path))

    def absences(self) -> Callable[[Record], Absence]:
        """A function that says why an episode has no record in this run, if that is complete."""
        return self.scope.absences(self.records.values(), [*self._tests, *self.kept])

    def passed(self, test: str) -> bool:
        """Whether the test with this node id has passed in this session."""
        return test in self._tests and self._tests[test].passed

    def note_holder(self, instance: str, turn: str | None) -> None:
        """Store which agent, model and seed a copy of a benchmark's sites was last reset for."""
        if self._keeps_folder:
            self._write({"instance": instance, "turn": turn})

    def receive(self, report: pytest.TestReport) -> None:
        """Take in a test's report, and write what is new in it."""
        message = getattr(report, "webagent", {})
        if message.get("earlier"):
            return
        if report.when == "setup" or report.nodeid not in self._tests:
            definition = self._summary.definitions.get(report.nodeid)
            self._tests[report.nodeid] = TestOutcome(report.nodeid, definition=definition)
        test = self._tests[report.nodeid]
        if failed := self._failed_among(getattr(report, "webagent_unmet", ())):
            test.blocked = True
            message["records"] = self._blocked(report, message.get("records", []), failed)
        retried, records = records_in(report, "retried"), records_in(report)
        was_over = test.is_over
        changed = _take_in(test, report, records, gated=self._has_baseline)
        ended = test.is_over and not was_over
        stale = self._stale(test) if ended else []
        self.retried += retried
        self.records |= {record.id: record for record in (*stale, *records)}
        self._keeps_folder |= bool(records)
        if self._keeps_folder:
            event = vars(test) if changed else None
            self._write(event, [*stale, *retried, *records], message.get("browser"))
        self.progress.done += ended
        self._watch(records)

    def report_kept_tests(self, session: pytest.Session) -> None:
        """Report the tests of earlier sessions, so that JUnit and the exit code cover them too."""
        if self._history is None or runs_nothing(self._config):
            return
        session.testscollected += len(self.kept)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(self._config.option, "maxfail", 0)
            for test in self.kept:
                for report in _earlier_reports(self._history, test, gated=self._has_baseline):
                    self._config.hook.pytest_runtest_logreport(report=report)

    def report_crash(self, report: pytest.TestReport, begun: dict[str, Any]) -> bool:
        """Put a `worker_crash` record on a crashed test's report. False if it plays no episode."""
        test = report.nodeid
        planned = begun if begun.get("test") == test else self._summary.planned.get(test)
        if planned is not None and not (test in self._tests and self._tests[test].is_over):
            crash = Record(
                **planned,
                outcome="error",
                ending=Ending.WORKER_CRASH.value,
                detail=str(report.longrepr),
            )
            report.webagent = {"records": [self._as_next_attempt(crash)]}  # type: ignore[attr-defined]
        return planned is not None

    def report_loss(self, begun: dict[str, Any]) -> dict[str, int]:
        """Record an attempt that was lost with its worker, and return its number by its id."""
        crash, detail = Ending.WORKER_CRASH.value, "its worker was lost"
        line = self._as_next_attempt(Record(**begun, outcome="error", ending=crash, detail=detail))
        self.retried.append(record := Record.from_json(line))
        self.records[record.id] = record
        self._write(None, [record])
        return {record.id: record.attempt}

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._uncollected.append(report.nodeid)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        self.seconds, codes = time.monotonic() - self._started, pytest.ExitCode
        if exitstatus == codes.NO_TESTS_COLLECTED and (self._summary.shard or {}).get("tests"):
            session.exitstatus = exitstatus = codes.OK  # There are more shards than work.
        cut_short = session.shouldfail or session.shouldstop or self.stop_reason
        left = self.progress.total - self.progress.done
        self.complete = not cut_short and left <= 0 and exitstatus in (codes.OK, codes.TESTS_FAILED)
        if self.writer.is_open or (self._keeps_folder and self.complete):
            with self.writing():
                self._open()
                self.writer.close(complete=self.complete, stopped=self.stop_reason)
        if self.stop_reason:
            session.exitstatus, self.complete = codes.TESTS_FAILED, False

    def _write(
        self,
        event: Mapping[str, Any] | None,
        records: Iterable[Record] = (),
        browser: str | None = None,
    ) -> None:
        with self.writing():
            self._open()
            self.writer.add(event, records)
            if browser:
                self.writer.note_browser(browser)

    def _open(self) -> None:
        """Write the start of the run folder, unless that is done."""
        if self.writer.is_open:
            return
        config, summary = self._config, self._summary
        self.writer.open(
            resumed=[],
            arguments=[without_credentials(word) for word in config.invocation_params.args],
            command=_command(config, config.stash[SETTINGS]),
            directory=Path(
                os.path.relpath(config.invocation_params.dir, config.rootpath)
            ).as_posix(),
            shard=summary.shard,
        )
        self.writer.add({"selected": summary.selected, "uncollected": self._uncollected})
        if summary.shard:
            self.writer.add({"scope": asdict(self.scope)})

    def _as_next_attempt(self, record: Record) -> dict[str, Any]:
        """The line of a record that this process makes, numbered after the episode's last one."""
        last = self.records.get(record.id)
        return replace(record, attempt=last.attempt + 1 if last else 1).to_json()

    def _failed_among(self, tests: Iterable[str]) -> TestOutcome | None:
        """The first of these tests that failed, in this session or an earlier one."""
        earlier = self._history.tests if self._history else {}
        ended = (self._tests.get(test) or earlier.get(test) for test in tests)
        return next((each for each in ended if each is not None and each.failed), None)

    def _blocked(
        self, report: pytest.TestReport, lines: list[dict[str, Any]], failed: TestOutcome
    ) -> list[dict[str, Any]]:
        """The record, as a miss, of a test that was skipped because `failed` did not pass."""
        if (planned := self._summary.planned.get(report.nodeid)) is None:
            return lines  # It is an ordinary test.
        detail = f"it requires {failed.test}, which did not pass"
        record = Record(**planned, outcome="skipped", blocked=True, detail=detail)
        if report.nodeid in self._own_agent:  # Its fixtures never ran, so it is taken to be alike.
            played = [self.records[key] for key in failed.episodes if key in self.records]
            for like in (played or list(self.records.values()))[-1:]:
                record = replace(record, agent=like.agent, model=like.model, scripted=like.scripted)
        return [self._as_next_attempt(record)]

    def _stale(self, test: TestOutcome) -> list[Record]:
        """Records that void the episodes which a test played in an earlier session, but not now."""
        earlier = self._history.by_test.get(test.test, ()) if self._history else ()
        return [
            Record(
                **{name: getattr(each, name) for name in Identity.__dataclass_fields__},
                attempt=each.attempt + 1,
                outcome="skipped",
                detail="its test was run again, and did not play it",
            )
            for each in earlier
            if each.id not in test.episodes and (each.outcome != "skipped" or each.blocked)
        ]

    def _watch(self, records: list[Record]) -> None:
        """Stop the run if most of its latest episodes are errors."""
        earlier = self._history.records if self._history else {}
        for record in records:
            # A resumed run has all its old errors in a row, and must be able to get past them.
            again = record.id in earlier and earlier[record.id].outcome == "error"
            reason = None if again else self._breaker.add(record)
            if reason and self.progress.done < self.progress.total:
                self._process.stop(reason)


def _take_in(
    test: TestOutcome, report: pytest.TestReport, records: list[Record], *, gated: bool
) -> bool:
    """Update a test's outcome from one of its reports. Returns whether there is news to write."""
    test.episodes |= {record.id: record.attempt for record in records}
    test.passed &= report.passed
    if report.when == "teardown":
        test.teardown = _gist(report) if report.failed else None
        return report.failed or bool(records)
    if test.is_over or (report.when == "setup" and report.passed):
        return False
    if isinstance(report, pytest.SubtestReport):
        test.text = _gist(report) if report.failed else test.text
        return False
    test.outcome = "failed" if test.text else report.outcome
    test.text, test.seconds = _gist(report) or test.text, round(report.duration, 3)
    test.xfail, test.gated = getattr(report, "wasxfail", None), gated
    test.again = report.when != "call" or getattr(report, "webagent", {}).get("interrupted", False)
    return True


def _earlier_reports(history: RunHistory, test: str, *, gated: bool) -> Iterator[pytest.TestReport]:
    """A finished test's reports, as near as the run folder has them."""
    ended, place = history.tests[test], (test.partition("::")[0], None, test)
    message = {"earlier": True, "records": [each.to_json() for each in history.by_test[test]]}
    more: dict[str, Any] = {"webagent": message, "duration": ended.seconds}
    outcome = ended.outcome or "failed"
    if ended.xfail is not None and outcome == "skipped" and ended.gated and not gated:
        outcome = "failed"  # The baseline that excused it is not in force.
    elif ended.xfail is not None:
        more["wasxfail"] = ended.xfail
    texts: dict[str, Any] = {
        "skipped": (place[0], 0, ended.text),
        "failed": f"{ended.text}\n(before the run was resumed)",
    }
    yield pytest.TestReport(test, place, {}, outcome, texts.get(outcome), "call", **more)
    outcome = "failed" if ended.teardown else "passed"
    yield pytest.TestReport(test, place, {}, outcome, ended.teardown, "teardown")


def _gist(report: pytest.TestReport) -> str:
    """Why a test failed or was skipped, in brief. A traceback would show arguments' values."""
    text = report.longrepr
    if isinstance(text, tuple):
        return text[2]
    if crash := getattr(text, "reprcrash", None):
        return str(crash.message).partition("\n")[0][:_LONGEST_GIST]
    return text if isinstance(text, str) else "it failed" if report.failed else ""


def _command(config: pytest.Config, settings: Settings) -> list[str]:
    """The command that makes this run again, in a new folder, with no PYTEST_* variable set."""
    given = [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *config.invocation_params.args]
    valued = {FrontEnd.PYTEST.flag(n) for n, each in Settings.DEFINITIONS.items() if each.metavar}
    others = [
        word
        for before, word in zip(["", *given], given, strict=False)
        if not word.startswith("--webagent-") and before not in valued
    ]
    flags, once = (
        settings.as_flags(config.invocation_params.dir),
        ("out", "resume", "baseline_update", "accept_regressions"),
    )
    # As a flag with no path, a benchmark from the ini file would leave out the Python tests.
    named_paths = config.args_source == pytest.Config.ArgsSource.ARGS
    if settings.benchmark and not named_paths and not runs_benchmarks_alone(config):
        here = config.invocation_params.dir
        others += [os.path.relpath(here / path, here) for path in config.args]
    ours = [flag for name, group in flags.items() if name not in once for flag in group]
    return [without_credentials(word) for word in ("pytest", *others, *ours)]
