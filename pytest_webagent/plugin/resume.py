"""What earlier sessions of a run have done, and whether this one may carry it on."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import pytest

from pytest_webagent.core.errors import InputError
from pytest_webagent.core.portable import without_ports
from pytest_webagent.plugin.option import OPTIONS
from pytest_webagent.plugin.options import Settings
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.provenance import without_credentials
from pytest_webagent.results.record import Record
from pytest_webagent.results.scope import Scope

_LONGEST_GIST = 300
_SELECTING = ("benchmark", "tasks", "seeds", "shard", "ignore_dependencies")


@dataclass
class Past:
    """Plain data. Each worker gets the same copy, so that all collect the same tests."""

    finished: dict[str, bool] = field(default_factory=dict)
    """The tests that need not run again, and whether each passed."""
    attempts: dict[str, int] = field(default_factory=dict)
    """The last attempt at each episode."""
    holders: dict[str, str | None] = field(default_factory=dict)
    definitions: dict[str, str] = field(default_factory=dict)
    """For each finished test that has one, the hash of its definition when it ran."""


@dataclass
class Conclusion:
    """How a test ended: its line in progress.jsonl, which is written before its episodes' lines."""

    test: str
    outcome: Literal["passed", "failed", "skipped"] | None = None
    """None until its call has ended, or its set-up has failed."""
    passed: bool = True
    again: bool = False
    """It never came to a result, so a resumed run tries it again."""
    episodes: dict[str, int] = field(default_factory=dict)
    """The last attempt at each."""
    text: str = ""
    xfail: str | None = None
    gated: bool = False
    teardown: str | None = None
    seconds: float = 0.0
    definition: str | None = None
    """The hash of what defined its task."""
    blocked: bool = False
    """It was skipped because a test that it requires had failed."""

    @property
    def failed(self) -> bool:
        """Whether the test failed, even as an xfail, or was skipped because another had."""
        as_expected = self.outcome == "skipped" and self.xfail is not None
        return self.outcome == "failed" or as_expected or self.blocked or bool(self.teardown)

    @property
    def is_over(self) -> bool:
        return self.outcome is not None

    def take_in(self, report: pytest.TestReport, records: list[Record], *, gated: bool) -> bool:
        """Whether there is now something new to write."""
        self.episodes |= {record.id: record.attempt for record in records}
        self.passed &= report.passed
        if report.when == "teardown":
            self.teardown = _gist(report) if report.failed else None
            return report.failed or bool(records)
        if self.is_over or (report.when == "setup" and report.passed):
            return False
        if isinstance(report, pytest.SubtestReport):
            self.text = _gist(report) if report.failed else self.text
            return False
        self.outcome = "failed" if self.text else report.outcome
        self.text, self.seconds = _gist(report) or self.text, round(report.duration, 3)
        self.xfail, self.gated = getattr(report, "wasxfail", None), gated
        self.again = report.when != "call" or getattr(report, "webagent", {}).get(
            "interrupted", False
        )
        return True


class History:
    def __init__(self, folder: RunFolder) -> None:
        self.records = {record.id: record for record in folder.records()}
        self.past = Past(attempts={key: record.attempt for key, record in self.records.items()})
        self.selected: list[str] = []
        self.uncollected: list[str] = []
        self.scope = Scope()
        """Only a shard stores one."""
        self.tests: dict[str, Conclusion] = {}
        try:
            for event in folder.events():
                if "instance" in event:
                    self.past.holders[event["instance"]] = event["turn"]
                elif "test" in event:
                    self.tests[event["test"]] = Conclusion(**event)
                elif "scope" in event:
                    self.scope = Scope.from_json(event["scope"])
                self.selected = event.get("selected", self.selected)
                self.uncollected = event.get("uncollected", self.uncollected)
        except (TypeError, KeyError, AttributeError):
            raise InputError(f"{folder.progress} is damaged") from None
        self.by_test: dict[str, list[Record]] = defaultdict(list)
        for record in self.records.values():
            self.by_test[record.test].append(record)
        self.past.finished = {t.test: t.passed for t in self.tests.values() if self._stands(t)}
        self.past.definitions = {
            test: found for test in self.past.finished if (found := self.tests[test].definition)
        }

    def reports(self, test: str, *, gated: bool) -> Iterator[pytest.TestReport]:
        """A finished test's reports, as near as the run folder has them."""
        ended, place = self.tests[test], (test.partition("::")[0], None, test)
        message = {"earlier": True, "records": [each.to_json() for each in self.by_test[test]]}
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

    def regraded(self, test: str) -> Conclusion | None:
        """How a test ends now that its episodes have other outcomes. None if it never ended."""
        if (ended := self.tests.get(test)) is None:
            return None
        lost = [each for each in self.by_test[test] if each.outcome in ("failed", "error")]
        return replace(
            ended,
            outcome="failed" if lost else "passed",
            passed=not lost and not ended.teardown,
            text=lost[0].reason or lost[0].detail if lost else "",
            xfail=None,
        )

    def _stands(self, ended: Conclusion) -> bool:
        attempts = self.past.attempts
        written = all(attempts.get(key, 0) >= number for key, number in ended.episodes.items())
        errored = any(record.outcome == "error" for record in self.by_test[ended.test])
        return written and not errored and not ended.again


def stored_settings(settings: Settings, here: Path) -> dict[str, list[str]]:
    return {
        name: [without_credentials(flag.partition("=")[2] or "on") for flag in given]
        for name, given in settings.as_flags(here).items()
    }


def changed_settings(
    then: Mapping[str, list[str]], now: Mapping[str, list[str]], free: Collection[str] = ()
) -> list[str]:
    """Limits on spending and retries, and the gate, may change. What decides a score may not."""
    defaults = {name: o.default for name, o in OPTIONS.items() if o.default is not None}
    usual = stored_settings(Settings(defaults), Path())
    then, now = {**usual, **then}, {**usual, **now}
    return [
        f"{option.flag} went from {_shown(then.get(name))} to {_shown(now.get(name))}"
        for name, option in OPTIONS.items()
        if (option.shapes_episode or name in _SELECTING)
        and name not in free
        and _comparable(then.get(name)) != _comparable(now.get(name))
    ]


def check_settings(manifest: Mapping[str, Any], settings: Settings, here: Path) -> None:
    changed = changed_settings(manifest.get("settings", {}), stored_settings(settings, here))
    if settings.record in ("once", "rewrite") and not settings.baseline:
        # Its recordings wait for the gate, which alone puts them in place.
        baseline = manifest.get("settings", {}).get("baseline")
        changed += [f"--webagent-baseline went from {baseline[0]} to not set"] if baseline else []
    changes = [f"\n  {change}" for change in changed]
    if changes:
        command = shlex.join(manifest.get("command", ["pytest"]))
        raise InputError(
            f"--webagent-resume: the settings differ from the run's.{''.join(changes)}\n"
            f"The run was started with: {command}"
        )


def check_selection(earlier: list[str], selected: list[str]) -> None:
    if gone := sorted(set(earlier) - set(selected)):
        raise InputError(
            f"--webagent-resume: {len(gone)} of the run's {len(earlier)} tests are not selected "
            f"now, such as {gone[0]}. Give the paths and options that the run was started with."
        )


def _comparable(values: list[str] | None) -> list[str]:
    return sorted(map(without_ports, values or ()))


def _shown(values: list[str] | None) -> str:
    return " ".join(values or ["not set"])


def _gist(report: pytest.TestReport) -> str:
    """Never a traceback, which shows the values of arguments."""
    text = report.longrepr
    if isinstance(text, tuple):
        return text[2]
    if crash := getattr(text, "reprcrash", None):
        return str(crash.message).partition("\n")[0][:_LONGEST_GIST]
    return text if isinstance(text, str) else "it failed" if report.failed else ""
