"""What earlier sessions of a run have done, and whether this one may carry it on."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from pytest_webagent.core.errors import InputError, setting
from pytest_webagent.core.text import without_ports
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Record
from pytest_webagent.results.scope import Scope
from pytest_webagent.results.writer import stored_settings
from pytest_webagent.settings import Settings

_SELECTING = ("benchmark", "tasks", "seeds", "shard", "ignore_dependencies")


@dataclass
class ResumeState:
    """What a resumed run starts from. Each xdist worker gets a copy, so that all collect alike."""

    finished: dict[str, bool] = field(default_factory=dict)
    """The tests that need not run again, and whether each passed."""
    attempts: dict[str, int] = field(default_factory=dict)
    """The number of the last attempt at each episode."""
    holders: dict[str, str | None] = field(default_factory=dict)
    """For each copy of a benchmark's sites, the turn for which it was last reset."""
    definitions: dict[str, str] = field(default_factory=dict)
    """For each finished test that has one, the hash of its definition when it ran."""


@dataclass
class TestOutcome:
    """How a test ended: its line in progress.jsonl, which is written before its episodes' lines."""

    test: str
    outcome: Literal["passed", "failed", "skipped"] | None = None
    """pytest's outcome. It is None until the call has ended, or the set-up has failed."""
    passed: bool = True
    again: bool = False
    """Whether the test came to no result, so that a resumed run tries it again."""
    episodes: dict[str, int] = field(default_factory=dict)
    """The number of the last attempt at each of the test's episodes."""
    text: str = ""
    xfail: str | None = None
    gated: bool = False
    teardown: str | None = None
    seconds: float = 0.0
    definition: str | None = None
    """The hash of what defined its task."""
    blocked: bool = False
    """Whether the test was skipped because a test that it requires had failed."""

    @property
    def failed(self) -> bool:
        """Whether the test failed, even as an xfail, or was skipped because another had."""
        as_expected = self.outcome == "skipped" and self.xfail is not None
        return self.outcome == "failed" or as_expected or self.blocked or bool(self.teardown)

    @property
    def is_over(self) -> bool:
        return self.outcome is not None


class RunHistory:
    """What a run folder holds of its tests and episodes, for resuming, merging or rescoring it."""

    def __init__(self, folder: RunFolder) -> None:
        self.records = {record.id: record for record in folder.records()}
        self.state = ResumeState(
            attempts={key: record.attempt for key, record in self.records.items()}
        )
        self.selected: list[str] = []
        self.uncollected: list[str] = []
        self.scope = Scope()
        """What the run collected. Only a shard stores this."""
        self.tests: dict[str, TestOutcome] = {}
        try:
            for event in folder.events():
                if "instance" in event:
                    self.state.holders[event["instance"]] = event["turn"]
                elif "test" in event:
                    self.tests[event["test"]] = TestOutcome(**event)
                elif "scope" in event:
                    self.scope = Scope.from_json(event["scope"])
                self.selected = event.get("selected", self.selected)
                self.uncollected = event.get("uncollected", self.uncollected)
        except (TypeError, KeyError, AttributeError):
            raise InputError(f"{folder.progress} is damaged") from None
        self.by_test: dict[str, list[Record]] = defaultdict(list)
        for record in self.records.values():
            self.by_test[record.test].append(record)
        self.state.finished = {t.test: t.passed for t in self.tests.values() if self._stands(t)}
        self.state.definitions = {
            test: found for test in self.state.finished if (found := self.tests[test].definition)
        }

    def regraded(self, test: str) -> TestOutcome | None:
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

    def _stands(self, ended: TestOutcome) -> bool:
        """Whether a test's outcome is final, so that a resumed run need not run it again."""
        attempts = self.state.attempts
        written = all(attempts.get(key, 0) >= number for key, number in ended.episodes.items())
        errored = any(record.outcome == "error" for record in self.by_test[ended.test])
        return written and not errored and not ended.again


def changed_settings(
    then: Mapping[str, list[str]], now: Mapping[str, list[str]], free: Collection[str] = ()
) -> list[str]:
    """A sentence for each setting that decides a score and differs, but for those in `free`."""
    defaults = {
        name: o.default for name, o in Settings.DEFINITIONS.items() if o.default is not None
    }
    usual = stored_settings(Settings(defaults), Path())
    then, now = {**usual, **then}, {**usual, **now}
    return [
        f"{setting(name)} went from {_shown(then.get(name))} to {_shown(now.get(name))}"
        for name, option in Settings.DEFINITIONS.items()
        if (option.shapes_episode or name in _SELECTING)
        and name not in free
        and _comparable(then.get(name)) != _comparable(now.get(name))
    ]


def check_settings(manifest: Mapping[str, Any], settings: Settings, here: Path) -> None:
    """Refuse to resume a run under settings that would change its scores."""
    changed = changed_settings(manifest.get("settings", {}), stored_settings(settings, here))
    if settings.record in ("once", "rewrite") and not settings.baseline:
        # Its recordings wait for the gate, which alone puts them in place.
        baseline = manifest.get("settings", {}).get("baseline")
        changed += [f"{setting('baseline')} went from {baseline[0]} to not set"] if baseline else []
    changes = [f"\n  {change}" for change in changed]
    if changes:
        command = shlex.join(manifest.get("command", ["pytest"]))
        raise InputError(
            f"{setting('resume')}: the settings differ from the run's.{''.join(changes)}\n"
            f"The run was started with: {command}"
        )


def check_selection(earlier: list[str], selected: list[str]) -> None:
    """Refuse to resume a run without some of the tests that it was started with."""
    if gone := sorted(set(earlier) - set(selected)):
        raise InputError(
            f"{setting('resume')}: {len(gone)} of the run's {len(earlier)} tests are not selected "
            f"now, such as {gone[0]}. Give the paths and options that the run was started with."
        )


def _comparable(values: list[str] | None) -> list[str]:
    return sorted(map(without_ports, values or ()))


def _shown(values: list[str] | None) -> str:
    return " ".join(values or ["not set"])
