"""In the process that the user started: gather the results, and give the summary."""

import shlex
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import pytest

from pytest_webagent.core.ending import Ending
from pytest_webagent.plugin import preflight, summary
from pytest_webagent.plugin.interrupts import treat_sigterm_as_ctrl_c
from pytest_webagent.plugin.journal import Journal
from pytest_webagent.plugin.link import SWITCHBOARD
from pytest_webagent.plugin.progress import Breaker, Progress
from pytest_webagent.plugin.resume import Conclusion, check_selection
from pytest_webagent.plugin.worker import STOPPED
from pytest_webagent.results.record import Identity, Record
from pytest_webagent.results.scope import Absence, Scope

if TYPE_CHECKING:
    from pytest_webagent.plugin.run import Run


@dataclass
class Outline:
    """What collection found. Plain data: under xdist, only the workers collect."""

    selected: list[str] = field(default_factory=list)
    """Every test of the run, finished or not."""
    to_run: list[str] = field(default_factory=list)
    planned: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The first episode of each test that has any, as far as can be told before it runs."""
    shard: dict[str, Any] | None = None
    scope: dict[str, Any] = field(default_factory=dict)
    definitions: dict[str, str] = field(default_factory=dict)
    """For each test that plays episodes, the hash of what defines its task."""
    own_agent: list[str] = field(default_factory=list)
    """The tests that may play with another agent or model than `planned` has."""


class Controller:
    def __init__(self, run: "Run") -> None:
        self.records: dict[str, Record] = {}
        """The last attempt at each episode of the whole run, earlier sessions included."""
        self.complete = False
        """Every selected test was run. Known when the session has finished."""
        self.seconds = 0.0
        self.retried: list[Record] = []
        self.kept: list[str] = []
        """The tests that had finished before the run was resumed."""
        self.rerun: list[str] = []
        """The tests that had finished, but run again as they or what they need have changed."""
        self.scope = Scope()
        self.journal = Journal(run)
        self._run, self._started = run, time.monotonic()
        self._outline, self._keeps_folder = Outline(), False
        self._tests: dict[str, Conclusion] = {}
        self._own_agent: set[str] = set()
        self._progress, self._breaker = Progress(0, 0, self._started), Breaker()

    @property
    def stop_reason(self) -> str | None:
        return self._run.stop_reason

    def begin(self, outline: Outline) -> None:
        run, self._outline = self._run, outline
        self.journal.selected, self.journal.shard = outline.selected, outline.shard
        self.scope, self._own_agent = Scope.from_json(outline.scope), set(outline.own_agent)
        if outline.planned and not run.runs_nothing:
            known = [Identity(**v) for k, v in outline.planned.items() if k not in self._own_agent]
            preflight.check_destinations(run, known, more=bool(self._own_agent))
        if run.history is not None:
            check_selection(run.history.selected, outline.selected)
            self.records = dict(run.history.records)
            self.kept = sorted(set(outline.selected) - set(outline.to_run))
        self._progress = Progress(len(self.kept), len(outline.selected), time.monotonic())
        wanted = outline.planned or outline.shard or run.history
        self._keeps_folder = bool(wanted) and not run.runs_nothing
        if self._keeps_folder:
            treat_sigterm_as_ctrl_c(run.config)
            # Noted now, so that these tests still run again if this session is cut short too.
            for test in outline.to_run:
                if run.history is not None and test in run.past.finished:
                    self.rerun.append(test)
                    self.journal.add(asdict(replace(run.history.tests[test], again=True)))

    def absences(self) -> Callable[[Record], Absence]:
        """A function that says why an episode has no record in this run, if that is complete."""
        return self.scope.absences(self.records.values(), [*self._tests, *self.kept])

    def passed(self, test: str) -> bool:
        return test in self._tests and self._tests[test].passed

    def note_holder(self, instance: str, turn: str | None) -> None:
        if self._keeps_folder:
            self.journal.add({"instance": instance, "turn": turn})

    def receive(self, report: pytest.TestReport) -> None:
        message = getattr(report, "webagent", {})
        if message.get("earlier"):
            return
        if report.when == "setup" or report.nodeid not in self._tests:
            definition = self._outline.definitions.get(report.nodeid)
            self._tests[report.nodeid] = Conclusion(report.nodeid, definition=definition)
        test = self._tests[report.nodeid]
        if failed := self._failed_among(getattr(report, "webagent_unmet", ())):
            test.blocked = True
            message["records"] = self._blocked(report, message.get("records", []), failed)
        retried, records = (
            [Record.from_json(line) for line in message.get(key, ())]
            for key in ("retried", "records")
        )
        was_over = test.is_over
        changed = test.take_in(report, records, gated=self._run.settings.baseline is not None)
        ended = test.is_over and not was_over
        stale = self._stale(test) if ended else []
        self.retried += retried
        self.records |= {record.id: record for record in (*stale, *records)}
        self._keeps_folder |= bool(records)
        if self._keeps_folder:
            self.journal.add(asdict(test) if changed else None, [*stale, *retried, *records])
            if message.get("browser"):
                self.journal.note_browser(message["browser"])
        self._progress.done += ended
        self._watch(records)

    def report_kept_tests(self, session: pytest.Session) -> None:
        """So that the terminal, JUnit, the gate and the exit code are those of the whole run."""
        run = self._run
        if run.history is None or run.runs_nothing:
            return
        session.testscollected += len(self.kept)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(run.config.option, "maxfail", 0)
            for test in self.kept:
                for report in run.history.reports(test, gated=run.settings.baseline is not None):
                    run.config.hook.pytest_runtest_logreport(report=report)

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        config = self._run.config
        begun = config.stash[SWITCHBOARD].begun.pop(report.node, {})
        planned = begun if begun.get("test") == crashitem else self._outline.planned.get(crashitem)
        if planned is None:
            return
        if config.option.maxworkerrestart is None:
            # xdist's default limit would end a long run. The breaker ends a hopeless one.
            config.pluginmanager.get_plugin("dsession")._failed_nodes_count -= 1  # type: ignore[union-attr]
        if crashitem in self._tests and self._tests[crashitem].is_over:
            return
        last = self.records.get(Identity(**planned).id)
        record = Record(
            **planned,
            attempt=last.attempt + 1 if last else 1,
            outcome="error",
            ending=Ending.WORKER_CRASH.value,
            detail=str(report.longrepr),
        )
        report.webagent = {"records": [record.to_json()]}  # type: ignore[attr-defined]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.journal.uncollected.append(report.nodeid)

    def pytest_runtest_logfinish(self) -> None:
        terminal = self._run.config.pluginmanager.get_plugin("terminalreporter")
        if terminal and self.records and (now := time.monotonic()) >= self._progress.due:
            total, unpriced = self._run.spend.read()
            line = self._progress.line(self.records.values(), None if unpriced else total, now)
            if line:
                terminal.ensure_newline()
                terminal.write_line(f"\n{line}" if terminal._tw.width_of_current_line else line)

    def pytest_report_header(self) -> list[str]:
        return summary.header(self._run)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        self.seconds, codes = time.monotonic() - self._started, pytest.ExitCode
        if exitstatus == codes.NO_TESTS_COLLECTED and (self._outline.shard or {}).get("tests"):
            session.exitstatus = exitstatus = codes.OK  # There are more shards than work.
        cut_short = session.shouldfail or session.shouldstop or self.stop_reason
        left = self._progress.total - self._progress.done
        self.complete = not cut_short and left <= 0 and exitstatus in (codes.OK, codes.TESTS_FAILED)
        if self.journal.is_open or (self._keeps_folder and self.complete):
            self.journal.close(complete=self.complete, stopped=self.stop_reason)
        if self.stop_reason:
            session.exitstatus, self.complete = codes.TESTS_FAILED, False

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if (self.records and not self._run.runs_nothing) or self.stop_reason:
            terminalreporter.write_sep("=", "webagent")
            for line in summary.lines(self._run, self):
                terminalreporter.write_line(line)
        # A miss would only come again, and its own message says what to do.
        errors = any(
            record.outcome == "error" and record.ending != Ending.CASSETTE_MISS
            for record in self.records.values()
        )
        if self.journal.is_open and (errors or not self.complete):
            flags = shlex.join([f"--webagent-out={self._run.folder.path}", "--webagent-resume"])
            terminalreporter.write_line(f"To run what is missing or errored, add: {flags}")
        if self.stop_reason:
            terminalreporter.write_line(f"{STOPPED}: {self.stop_reason}", red=True, bold=True)

    def _failed_among(self, tests: Iterable[str]) -> Conclusion | None:
        """The first of these tests that failed, in this session or an earlier one."""
        earlier = self._run.history.tests if self._run.history else {}
        ended = (self._tests.get(test) or earlier.get(test) for test in tests)
        return next((each for each in ended if each is not None and each.failed), None)

    def _blocked(
        self, report: pytest.TestReport, lines: list[dict[str, Any]], failed: Conclusion
    ) -> list[dict[str, Any]]:
        """The record, as a miss, of a test that was skipped because `failed` did not pass."""
        if (planned := self._outline.planned.get(report.nodeid)) is None:
            return lines  # It is an ordinary test.
        detail = f"it requires {failed.test}, which did not pass"
        record = Record(**planned, outcome="skipped", blocked=True, detail=detail)
        if report.nodeid in self._own_agent:  # Its fixtures never ran, so it is taken to be alike.
            played = [self.records[key] for key in failed.episodes if key in self.records]
            for like in (played or list(self.records.values()))[-1:]:
                record = replace(record, agent=like.agent, model=like.model, scripted=like.scripted)
        last = self.records.get(record.id)
        return [replace(record, attempt=last.attempt + 1 if last else 1).to_json()]

    def _stale(self, test: Conclusion) -> list[Record]:
        """An episode of an earlier session that its test did not play this time must not count."""
        earlier = self._run.history.by_test.get(test.test, ()) if self._run.history else ()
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
        earlier = self._run.history.records if self._run.history else {}
        for record in records:
            # A resumed run has all its old errors in a row, and must be able to get past them.
            again = record.id in earlier and earlier[record.id].outcome == "error"
            reason = None if again else self._breaker.add(record)
            if reason and self._progress.done < self._progress.total:
                self._run.stop(reason)
