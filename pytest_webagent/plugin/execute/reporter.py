"""Turn a test's episodes into traces, records and a failure text, in the process that runs it."""

from collections.abc import Generator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode, watch
from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.core.task import has_own_grader
from pytest_webagent.plugin.collect.benchmarks import is_generated, uses
from pytest_webagent.plugin.collect.matrix import Matrix
from pytest_webagent.plugin.execute.failure import explain, rerun_command
from pytest_webagent.plugin.execute.unread import UnreadFailure, unread_failure
from pytest_webagent.plugin.options import SETTINGS, spell
from pytest_webagent.plugin.xdist.files import RemoteWorkerFiles
from pytest_webagent.plugin.xdist.processes import STOPPED, Process, WorkerChannel
from pytest_webagent.results.folder import RunFolder, explain_write_error
from pytest_webagent.results.record import FAILED_BY_TEST, Identity, Record
from pytest_webagent.results.running import RunningEpisodes
from pytest_webagent.results.trace import TRACE_FILE
from pytest_webagent.results.writer import store_episode
from pytest_webagent.runner.shared_browser import SharedBrowser

if TYPE_CHECKING:
    from pytest_webagent.runner.attempts import Attempt

_NEVER_READ = (
    "The test fails because it never read this result. If the failure is expected, assert that: "
    "`assert not episode`."
)


class EpisodeError(Exception):
    """An episode ended in an error, which says nothing of the agent's skill."""


class Interrupted(EpisodeError):
    """Ctrl-C ended a test that had begun an episode."""


@dataclass
class PendingEpisode:
    """An episode that a test has begun, and that has not been reported yet."""

    identity: Identity
    attempts: list["Attempt"] = field(default_factory=list)
    """The attempts at it. There are none if it could not start."""
    provisional: list[Path] = field(default_factory=list)
    """Its traces and videos that are kept only if the test fails."""
    read: set[str] | None = None
    """The attributes of the episode that the test has read, once the test has been given it."""
    unread_failure: str | None = None
    """Why the episode failed, if the test came to its end without having looked."""
    passed: bool = False
    """Whether it has been reported as anything but a failure."""

    @property
    def answer_read(self) -> bool:
        return not {"answer", "value"}.isdisjoint(self.read or ())


PLAYED: pytest.StashKey[list[PendingEpisode]] = pytest.StashKey()
_REPORTED: pytest.StashKey[list[PendingEpisode]] = pytest.StashKey()
_TEST_PASSED: pytest.StashKey[bool] = pytest.StashKey()


def records_in(report: pytest.TestReport, key: str = "records") -> list[Record]:
    """The records that a test's report carries. With the key `retried`, its earlier attempts."""
    return [Record.from_json(line) for line in getattr(report, "webagent", {}).get(key, ())]


@dataclass(eq=False)
class EpisodeReporter:
    """A pytest plugin that stores each test's episodes, and puts their records on its report."""

    process: Process
    matrix: Matrix
    folder: RunFolder
    """Where this process writes traces. On a remote worker it is not the user's run folder."""
    browser: SharedBrowser
    files: RemoteWorkerFiles | None
    last_attempts: dict[str, int]
    """The number of each episode's latest attempt, by its id."""
    next_item: pytest.Item | None = None

    def __post_init__(self) -> None:
        self.running = RunningEpisodes(
            self.folder, lambda: self.files.ship("run/running") if self.files else None
        )

    def pytest_sessionfinish(self) -> None:
        self.running.close()

    def begin_episode(self, item: pytest.Item, identity: Identity) -> PendingEpisode:
        """Note that a test begins an episode, so that it is reported whatever happens."""
        item.stash.setdefault(PLAYED, []).append(played := PendingEpisode(identity))
        if isinstance(self.process, WorkerChannel):
            self.process.tell("begun", asdict(identity))
        return played

    def hand_to_test(self, item: pytest.Item, attempt: "Attempt") -> Episode:
        """Raise the attempt's error, or return its episode and watch what the test reads of it."""
        __tracebackhide__ = True
        episode = attempt.episode
        assert episode is not None
        if episode.ending.is_error:
            raise EpisodeError(f"{episode.ending}: {episode.detail}")
        watched, read = watch(episode)
        for played in item.stash[PLAYED]:
            if attempt in played.attempts:
                played.read = read
        return watched

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, nextitem: pytest.Item | None) -> None:
        self.next_item = nextitem

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        __tracebackhide__ = True
        self.process.in_test = True
        try:
            yield
        except KeyboardInterrupt:
            if not item.stash.get(PLAYED, None) or self.process.is_lost:
                raise
            # pytest reports nothing of a test that Ctrl-C ends, so it is made to fail instead.
            item.session.shouldstop = "webagent: interrupted"
            raise Interrupted("the run was interrupted") from None
        finally:
            self.process.in_test = False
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
        error = call.excinfo.value if call.excinfo else None
        ours = uses(item, "webagent") or item.stash.get(PLAYED, None)
        if ours and isinstance(error, InputError | EpisodeStop):
            report.longrepr = f"webagent: {spell(str(error))}"
        if isinstance(error, EpisodeStop) and error.fatal:  # No browser started, or no reset.
            report.longrepr = f"{STOPPED}, for the reason given below"
            self.process.stop(spell(str(error)))
        if ours:
            message = {
                "browser": self.browser.version,
                "interrupted": isinstance(error, Interrupted),
            }
            if report.when != "setup" or not report.passed:
                message |= self._report(item, report, error)
            item.stash[_TEST_PASSED] = report.passed and item.stash.get(_TEST_PASSED, True)
            if report.when == "call" and report.passed and is_generated(item):
                _skip_if_left_out(item, report)
            if report.when == "teardown":
                self._conclude(item)
            report.webagent = message  # type: ignore[attr-defined]
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        yield
        vars(report).pop("webagent", None)  # pytest keeps every report. This part is used up.

    def _report(
        self, item: pytest.Item, report: pytest.TestReport, error: BaseException | None
    ) -> dict[str, Any]:
        """Store the episodes that a test has played, amend its report, and return their records."""
        played, item.stash[PLAYED] = item.stash.get(PLAYED, []), []
        generated = is_generated(item)
        if generated and report.when == "setup" and not played:
            played = [PendingEpisode(self.matrix.planned(item))]
        records, retried, texts = [], [], []
        for each in played:
            last = each.attempts[-1] if each.attempts else None
            if last and not isinstance(error, InputError):
                last.cut_off(_first_line(error) if error else "the test ended before it did")
            if last and each.answer_read:
                _refuse_stale_answer(last)
            for path in each.provisional if report.passed else ():
                path.unlink(missing_ok=True)
            retried += [self._record(each.identity, a, report, error) for a in each.attempts[:-1]]
            record = self._record(each.identity, last, report, error)
            if each.unread_failure and record.outcome == "ungraded":
                record = replace(record, outcome="failed", reason=each.unread_failure, reward=0.0)
            elif not generated and report.when == "call" and not _is_hidden(record, last):
                own_error = None if isinstance(error, UnreadFailure) else error
                record = _by_the_test(record, own_error, last=each is played[-1])
            records.append(record)
            each.passed = record.outcome != "failed"
            if last is not None and (episode := last.episode) is not None:
                if episode.fatal:
                    self.process.stop(episode.detail)
                if record.outcome != "passed":
                    folder = RunFolder(self.process.run_folder).episode(record.id, record.attempt)
                    rerun = rerun_command(item, record, item.config.stash[SETTINGS])
                    texts.append(explain(record, episode, folder / TRACE_FILE, rerun))
        item.stash.setdefault(_REPORTED, []).extend(played)
        if played and self.files is not None:
            self.files.ship()
        is_ours = generated or isinstance(error, EpisodeError | UnreadFailure)
        if any(record.outcome == "error" for record in records) and not report.failed:
            report.outcome, is_ours = "failed", True  # No xfail or `except` hides a broken run.
            vars(report).pop("wasxfail", None)
        if texts and isinstance(error, UnreadFailure) and not generated:
            texts.append(_NEVER_READ)
        if texts and report.failed and is_ours:
            report.longrepr = "\n\n".join(texts)
        elif texts and report.failed:
            report.sections.append(("webagent", "\n\n".join(texts)))
        return {
            "records": [r.to_json() for r in records],
            "retried": [r.to_json() for r in retried],
        }

    def _conclude(self, item: pytest.Item) -> None:
        """Complete the cassettes of a test that has ended, and put the healed ones in place."""
        reported, item.stash[_REPORTED] = item.stash.get(_REPORTED, []), []
        test_passed = item.stash[_TEST_PASSED]
        for each in reported:
            if each.attempts and (call_log := each.attempts[-1].plan.call_log):
                try:
                    call_log.conclude(
                        passed=each.passed, test_passed=test_passed, answer_read=each.answer_read
                    )
                except OSError as failure:
                    self.process.stop(explain_write_error(failure, self.folder.path))
        if reported and self.files is not None:
            self.files.ship()

    def _record(
        self,
        identity: Identity,
        attempt: "Attempt | None",
        report: pytest.TestReport,
        error: BaseException | None,
    ) -> Record:
        """Store an attempt and return its record, or the record of an episode that never ran."""
        if attempt is not None and attempt.episode is not None:
            try:
                return store_episode(self.folder, identity, attempt.episode, attempt.number)
            except OSError as failure:
                self.process.stop(cause := explain_write_error(failure, self.folder.path))
                lost = replace(attempt.episode, ending=Ending.CANCELLED, detail=cause, verdict=None)
                return Record.of(identity, lost, attempt=attempt.number)
        number = attempt.number if attempt else self.last_attempts.get(identity.id, 0) + 1
        self.last_attempts[identity.id] = max(number, self.last_attempts.get(identity.id, 0))
        unplayed = Record(**asdict(identity), attempt=number, outcome="skipped")
        if report.skipped:
            return replace(unplayed, detail=str(error or ""))
        ending = error.ending if isinstance(error, EpisodeStop) else Ending.CANCELLED
        detail = f"the episode did not run: {spell(str(error))}"
        return replace(unplayed, outcome="error", ending=ending.value, detail=detail)


def _skip_if_left_out(item: pytest.Item, report: pytest.TestReport) -> None:
    """Report a benchmark's test as skipped, not passed, if the strict rule leaves its task out."""
    for each in item.stash[_REPORTED]:
        episode = each.attempts[-1].episode if each.attempts else None
        if episode is not None and episode.verdict is not None and episode.outcome == "ungraded":
            why = "Skipped: the task passes with no action, so the strict rule leaves it out"
            report.outcome, report.longrepr = "skipped", (str(item.path), 0, why)


def _raise_unread_failures(item: pytest.Item) -> None:
    """Fail a test that has not read the result of an episode that failed."""
    __tracebackhide__ = True
    played = item.stash.get(PLAYED, [])
    for each in played:
        if each.read is not None and (episode := each.attempts[-1].episode) is not None:
            each.unread_failure = unread_failure(
                episode, each.read, each.attempts[-1].plan.task, item
            )
    if reasons := [each.unread_failure for each in played if each.unread_failure]:
        raise UnreadFailure("\n".join(reasons))


def _refuse_stale_answer(attempt: "Attempt") -> None:
    """Make an episode an error if its test has read an answer about a page that has changed."""
    episode, call_log = attempt.episode, attempt.plan.call_log
    if episode and call_log and call_log.stale_answer and not episode.ending.is_error:
        ending, detail = Ending.SITE_CHANGED, call_log.stale_answer
        attempt.episode = replace(episode, ending=ending, detail=detail, verdict=None, replay=None)


def _is_hidden(record: Record, attempt: "Attempt | None") -> bool:
    """Whether a task's own grader gave no verdict, in which case no assert can know better."""
    return (
        attempt is not None and has_own_grader(attempt.plan.task) and record.outcome == "ungraded"
    )


def _by_the_test(record: Record, error: BaseException | None, *, last: bool) -> Record:
    """Amend a record by the result of the test's asserts.

    They decide an episode that has no check, and can fail the test's `last` episode although its
    check passed.
    """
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
