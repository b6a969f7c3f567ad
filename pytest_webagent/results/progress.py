"""Watch a run as it goes: say how far it is, and notice when it is no longer worth going on."""

from collections import Counter, deque
from collections.abc import Iterable

from pytest_webagent.results.diagnosis import REPLAY_ERRORS
from pytest_webagent.results.record import Record
from pytest_webagent.results.statistics import success_rate

_WINDOW = 50
_FEWEST_ERRORS = 10
_SHORTEST_PAUSE, _LONGEST_PAUSE = 10, 300


class Progress:
    """Counts a run's finished tests, and words the progress line.

    Times are seconds on one clock.
    """

    def __init__(self, done: int, total: int, now: float) -> None:
        self.done, self.total = done, total
        self._started, self._done_before = now, done
        self.due = now + _SHORTEST_PAUSE

    def line(self, records: Iterable[Record], spent: float | None, now: float) -> str | None:
        """The progress line, or None unless one is due.

        They come less often as the run gets longer.
        """
        if now < self.due or not self._done_before < self.done < self.total:
            return None
        elapsed = now - self._started
        self.due = now + min(max(elapsed / 5, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        left = seconds_left(elapsed, self.done - self._done_before, self.total - self.done)
        rate = success_rate(records)
        success = f"{rate.value:.1%} success, " if rate else ""
        done = f"{self.done} of {self.total} done"
        cost = "cost unknown" if spent is None else f"${spent:.2f} spent"
        return f"webagent: {done}, {success}{cost}, about {_duration(left)} left"


class CircuitBreaker:
    """Notices when most of a run's latest episodes are errors, so that the run can be stopped."""

    def __init__(self) -> None:
        self._latest: deque[Record] = deque(maxlen=_WINDOW)

    def add(self, record: Record) -> str | None:
        """Take in an episode's record, and return the reason to stop the run if there is one."""
        # A miss costs nothing, and each one shows what changed in its own episode.
        if record.outcome == "skipped" or record.ending in REPLAY_ERRORS:
            return None
        self._latest.append(record)
        errors = [each for each in self._latest if each.outcome == "error"]
        if len(errors) < _FEWEST_ERRORS or 2 * len(errors) <= len(self._latest):
            return None
        [(ending, count)] = Counter(each.ending for each in errors).most_common(1)
        example = next(each for each in reversed(errors) if each.ending == ending)
        cause = example.detail.partition("\n")[0]
        return (
            f"{len(errors)} of the last {len(self._latest)} episodes ended in an error, "
            f"{count} of them as `{ending}`. The latest: {cause}"
        )


def seconds_left(elapsed: float, done: int, left: int) -> float:
    """The time that `left` tests will take, in a session that took `elapsed` for `done` of them."""
    return elapsed / done * left


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
