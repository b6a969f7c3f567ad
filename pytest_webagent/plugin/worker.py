"""In the process that runs a test: turn its episodes into traces, records and a failure text.

Records travel to the controller as plain data on the test's report, as `report.webagent`.
"""

from collections.abc import Generator
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import pytest

from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode
from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.plugin.activation import SETTINGS
from pytest_webagent.plugin.collection import BenchmarkModule
from pytest_webagent.plugin.entrants import Entrant
from pytest_webagent.plugin.failure import explain, rerun_command
from pytest_webagent.plugin.identity import identify
from pytest_webagent.plugin.interrupts import INTERRUPTED
from pytest_webagent.plugin.unread import UnreadFailure, has_own_grader, unread_failure
from pytest_webagent.results.folder import explain_write_error
from pytest_webagent.results.record import FAILED_BY_TEST, Identity, Record
from pytest_webagent.results.trace import TRACE_FILE, write_trace
from pytest_webagent.runner.registry import find_agent

if TYPE_CHECKING:
    from pytest_webagent.plugin.attempt import Attempt
    from pytest_webagent.plugin.run import Run

STOPPED = "webagent stopped the run"
_NEVER_READ = (
    "The test fails because it never read this result. If the failure is expected, assert that: "
    "`assert not episode`."
)


class EpisodeError(Exception):
    """The episode broke, which says nothing of the agent's skill."""


class Interrupted(EpisodeError):
    pass


@dataclass
class Played:
    identity: Identity
    attempts: list["Attempt"] = field(default_factory=list)
    """Empty if it could not start."""
    unread_failure: str | None = None
    """Why it failed, if the test came to its end without having looked."""


PLAYED: pytest.StashKey[list[Played]] = pytest.StashKey()
"""On a test: its episodes that have not been reported yet."""
REPORTED: pytest.StashKey[list[tuple[Record, Episode | None]]] = pytest.StashKey()
"""On a test: the episodes of its latest report, for the wrappers around ours."""


class Worker:
    def __init__(self, run: "Run") -> None:
        self._run = run
        self.next_item: pytest.Item | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, nextitem: pytest.Item | None) -> None:
        self.next_item = nextitem

    def next_attempt(self, identity: Identity) -> int:
        attempts = self._run.past.attempts
        attempts[identity.id] = attempts.get(identity.id, 0) + 1
        return attempts[identity.id]

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        """pytest reports nothing of a test that Ctrl-C ends, so it is made to fail instead."""
        __tracebackhide__ = True
        run = self._run
        run.interrupt.in_test = True
        try:
            yield
        except KeyboardInterrupt:
            if not item.stash.get(PLAYED, None) or (run.link and run.link.lost):
                raise
            item.session.shouldstop = INTERRUPTED
            raise Interrupted("the run was interrupted") from None
        finally:
            run.interrupt.in_test = False
        _raise_unread_failures(item)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None]:
        __tracebackhide__ = True
        yield
        _raise_unread_failures(item)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        item.stash[REPORTED] = []
        error = call.excinfo.value if call.excinfo else None
        ours = "webagent" in getattr(item, "fixturenames", ()) or item.stash.get(PLAYED, None)
        if ours and isinstance(error, InputError | EpisodeStop):
            report.longrepr = f"webagent: {error}"
        if isinstance(error, EpisodeStop) and error.fatal:  # No browser started, or no reset.
            report.longrepr = f"{STOPPED}, for the reason given below"
            self._run.stop(str(error))
        if ours:
            message: dict[str, Any] = {"browser": self._run.browser_version}
            if report.when != "setup" or not report.passed:
                self._report(item, report, error, message)
            message["interrupted"] = isinstance(error, Interrupted)
            report.webagent = message  # type: ignore[attr-defined]
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        yield
        if self._run.link is not None:  # pytest keeps every report, and this one has been sent.
            vars(report).pop("webagent", None)

    def _report(
        self,
        item: pytest.Item,
        report: pytest.TestReport,
        error: BaseException | None,
        message: dict[str, Any],
    ) -> None:
        played, item.stash[PLAYED] = item.stash.get(PLAYED, []), []
        generated = isinstance(item.parent, BenchmarkModule)
        if generated and report.when == "setup" and not played:
            played = [Played(self.planned(item))]
        records, retried, texts = [], [], []
        for each in played:
            last = each.attempts[-1] if each.attempts else None
            if last and not isinstance(error, InputError):
                last.cut_off(_first_line(error) if error else "the test ended before it did")
            retried += [self._record(each.identity, a, report, error) for a in each.attempts[:-1]]
            record = self._record(each.identity, last, report, error)
            episode = last.episode if last else None
            if each.unread_failure and record.outcome == "ungraded":
                record = replace(record, outcome="failed", reason=each.unread_failure, reward=0.0)
            elif not generated and report.when == "call" and not _is_hidden(record, last):
                own_error = None if isinstance(error, UnreadFailure) else error
                record = _by_the_test(record, own_error, last=each is played[-1])
            records.append(record)
            item.stash[REPORTED].append((record, episode))
            if episode is not None and episode.fatal:
                self._run.stop(episode.detail)
            if episode is not None and record.outcome != "passed":
                trace = self._run.home.episode(record.id, record.attempt) / TRACE_FILE
                rerun = rerun_command(item, record, item.config.stash[SETTINGS])
                texts.append(explain(record, episode, trace, rerun))
        if played and self._run.outpost is not None:
            self._run.outpost.ship()
        message["records"] = [record.to_json() for record in records]
        message["retried"] = [record.to_json() for record in retried]
        if any(record.outcome == "error" for record in records) and not report.failed:
            report.outcome, generated = "failed", True  # No xfail or `except` hides a broken run.
            vars(report).pop("wasxfail", None)
        if texts and isinstance(error, UnreadFailure) and not generated:
            texts[-1] += f"\n\n{_NEVER_READ}"
        if (
            texts
            and report.failed
            and (generated or isinstance(error, EpisodeError | UnreadFailure))
        ):
            report.longrepr = "\n\n".join(texts)
        elif texts and report.failed:
            report.sections.append(("webagent", "\n\n".join(texts)))

    def _record(
        self,
        identity: Identity,
        attempt: "Attempt | None",
        report: pytest.TestReport,
        error: BaseException | None,
    ) -> Record:
        folder = self._run.folder
        number = attempt.number if attempt else self.next_attempt(identity)
        if attempt and attempt.episode is not None:
            path = folder.episode(identity.id, number)
            try:
                write_trace(path, identity.id, attempt.episode)
            except OSError as failure:
                self._run.stop(cause := explain_write_error(failure, folder.path))
                lost = replace(attempt.episode, ending=Ending.CANCELLED, detail=cause, verdict=None)
                return Record.of(identity, lost, attempt=number)
            trace = path.relative_to(folder.path).as_posix()
            return Record.of(identity, attempt.episode, attempt=number, trace=trace)
        unplayed = Record(**asdict(identity), attempt=number, outcome="skipped")
        if report.skipped:
            return replace(unplayed, detail=str(error or ""))
        ending = error.ending if isinstance(error, EpisodeStop) else Ending.CANCELLED
        detail = f"the episode did not run: {error}"
        return replace(unplayed, outcome="error", ending=ending.value, detail=detail)

    def planned(self, item: pytest.Item) -> Identity:
        """The test's first episode, as far as can be told before it runs."""
        values = {
            **getattr(getattr(item, "callspec", None), "params", {}),
            **(getattr(item, "funcargs", None) or {}),
        }
        default = self._run.entrants_for(item)[0]
        try:
            agent = values.get("webagent_agent") or values.get("_webagent_agent") or default.agent
            model = values.get("webagent_model", values.get("_webagent_model", default.model))
            kind = find_agent(agent, self._run.roots)
            model = self._run.models.find(model, self._run.settings_for(item))
            return identify(item, None, Entrant(kind, model if kind.takes_model else None))
        except InputError:  # The test itself will say what is wrong with its override.
            return identify(item, None, default)


def _raise_unread_failures(item: pytest.Item) -> None:
    __tracebackhide__ = True
    played = item.stash.get(PLAYED, [])
    for each in played:
        for attempt in each.attempts:
            if attempt.episode is not None and attempt.read is not None:
                task = attempt.plan.task
                each.unread_failure = unread_failure(attempt.episode, attempt.read, task, item)
    if reasons := [each.unread_failure for each in played if each.unread_failure]:
        raise UnreadFailure("\n".join(reasons))


def _is_hidden(record: Record, attempt: "Attempt | None") -> bool:
    """A task with a grader of its own gave no verdict, so no assert can know better."""
    return (
        attempt is not None and has_own_grader(attempt.plan.task) and record.outcome == "ungraded"
    )


def _by_the_test(record: Record, error: BaseException | None, *, last: bool) -> Record:
    """A test's asserts decide its episodes that have no check, and can fail its last one too."""
    if record.outcome != "ungraded" and not (last and record.outcome == "passed"):
        return record
    if isinstance(error, pytest.skip.Exception):
        return replace(record, outcome="skipped") if record.outcome == "ungraded" else record
    if isinstance(error, EpisodeError):  # A later episode broke before the asserts were reached.
        return record
    if error is None:
        return replace(record, outcome="passed", reward=1.0) if record.reward is None else record
    reason = FAILED_BY_TEST + _first_line(error)
    return replace(record, outcome="failed", reason=reason, reward=record.reward or 0.0)


def _first_line(error: BaseException) -> str:
    return str(error).partition("\n")[0][:300] or type(error).__name__
