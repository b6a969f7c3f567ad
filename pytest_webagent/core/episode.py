"""The record of one agent on one task, and a copy of it that notes what a check reads."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Literal

from pytest_webagent.core.actions import Action
from pytest_webagent.core.ending import Ending, Outcome
from pytest_webagent.core.model import Usage
from pytest_webagent.core.observation import Observation
from pytest_webagent.core.text import without_ports
from pytest_webagent.core.watching import Watched

Scoring = Literal["strict", "upstream"]
Replay = Literal["exact", "adapted", "healed"]
_TAG = re.compile(r"<[^<>]*>")
_IDENTIFIER = re.compile(r'( (?:id|for|name))="[^"]*"')


@dataclass(frozen=True)
class Limits:
    """The limits that held for an episode. Scores compare only under equal limits."""

    max_steps: int = 30
    actions: str = "all"
    multi_action: bool = True
    scoring: Scoring = "strict"
    timeout: float = 1800.0
    loop_limit: int = 3
    observation_tokens: int | None = 20_000
    viewport_only: bool = False


@dataclass(frozen=True)
class Verdict:
    """A check's result for one episode: whether it passed, why, and its reward."""

    passed: bool
    reason: str = ""
    reward: float | None = None
    """The benchmark's raw reward. The default is 1 for a pass and 0 otherwise."""
    upstream_passed: bool | None = None
    """The verdict by the benchmark's published rule, where it has one."""
    partial_credit: bool = False
    """Whether the benchmark publishes its mean reward as the score, so that reports give it too."""
    attachments: Mapping[str, bytes] = field(default_factory=dict, repr=False, compare=False)
    """Files for the episode's folder, by name: what it takes to grade it again."""
    passes_at_start: bool = False
    """Whether the check holds with no action, so that the strict rule leaves the episode out."""

    def __post_init__(self) -> None:
        if self.reward is None:
            object.__setattr__(self, "reward", float(self.passed))

    def __bool__(self) -> bool:
        return bool(self.passed)


@dataclass(frozen=True, kw_only=True)
class ModelCall:
    """One request to a model during an episode, with its reply, usage and duration."""

    step: int
    prompt: str = field(repr=False)
    reply: str = field(repr=False)
    usage: Usage
    seconds: float
    live: bool
    """Whether the reply came from the provider, and not from a cassette."""
    judge: bool = False


@dataclass(frozen=True, kw_only=True)
class Step:
    """One turn of an episode: what the agent saw, what it replied and what was tried."""

    observation: Observation = field(repr=False)
    actions: tuple[Action, ...] = ()
    """The actions that were tried, in order. Empty when the reply held none."""
    reply: str = field(default="", repr=False)
    """What the agent returned, as text."""
    thought: str = field(default="", repr=False)
    error: str | None = None
    agent_seconds: float = field(default=0.0, repr=False)
    browser_seconds: float = field(default=0.0, repr=False)
    fingerprints: tuple[Mapping[str, Mapping[str, Any]], ...] = field(default=(), repr=False)
    """For each action, what identifies its target elements, by the argument that names each."""


@dataclass(frozen=True, kw_only=True)
class PageChange:
    """A page of a replay that differs from its recording. Today's is the step's observation."""

    step: int
    """The step that began on the page. One past the last step stands for the final page."""
    recorded_url: str
    recorded_tree: str
    recorded_targets: tuple[str, ...] = ()
    """The ids in `recorded_tree` of the elements that the step acted on."""
    targets: tuple[str, ...] = ()
    """The ids on today's page of the elements that were found for them."""
    nearest: tuple[str, ...] = ()
    """The ids on today's page of the elements most like a target that was not found."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Episode:
    """The record of one agent on one task with one seed: its steps, ending and verdict."""

    task: str
    seed: int | None
    goal: str
    limits: Limits
    steps: tuple[Step, ...]
    final: Observation | None
    """The page as the agent left it. None if it never opened."""
    text: str
    """The visible text of the page as the agent left it."""
    answer: str | None
    ending: Ending
    detail: str
    """Why the episode ended, in a sentence."""
    fatal: bool = False
    """Whether the error that ended this episode would end every other one too."""
    verdict: Verdict | None = None
    seconds: float = 0.0
    attachments: Mapping[str, bytes] = field(default_factory=dict, compare=False)
    """Files for the episode's folder, by name: its whole model calls, and those of an error."""
    calls: tuple[ModelCall, ...] = ()
    drift: tuple[str, ...] = ()
    """How the requests differed from a cassette that was played in order."""
    script: Mapping[str, Any] | None = field(default=None, compare=False)
    """The episode as Playwright calls, for `webagent export`. None if it was not graded."""
    replay: Replay | None = None
    """How the episode followed its cassette. None if it was live, or ended in an error."""
    changes: tuple[PageChange, ...] = ()
    """The pages that differed from those in the cassette."""
    passed_when_recorded: bool | None = None
    """Whether a replayed episode passed in its recording. None if the cassette does not say."""
    value: Any = None
    """The answer as the type that the test asked for with `returns`."""
    blocked: tuple[Mapping[str, str], ...] = ()
    """The `method`, `url` and `reason` of each request that the browser was not let send."""

    @property
    def usage(self) -> Usage:
        """The tokens and cost of the agent's model calls, without the judge's."""
        return sum((call.usage for call in self.calls if not call.judge), Usage())

    @property
    def url(self) -> str:
        """The URL of the final page, or an empty text if no page opened."""
        return self.final.url if self.final else ""

    @property
    def reward(self) -> float | None:
        return None if self.verdict is None else self.verdict.reward

    @property
    def outcome(self) -> Outcome:
        """What the episode counts as, by its ending, its verdict and the scoring rule."""
        if self.ending.is_error:
            return Outcome.ERROR
        if self.verdict is None:
            return Outcome.UNGRADED
        if self.verdict.passes_at_start and self.limits.scoring == "strict":
            return Outcome.UNGRADED
        upstream = self.verdict.upstream_passed if self.limits.scoring == "upstream" else None
        passed = self.verdict.passed if upstream is None else upstream
        return Outcome.PASSED if passed else Outcome.FAILED

    @property
    def passed(self) -> bool:
        return self.outcome is Outcome.PASSED

    def __bool__(self) -> bool:
        """Whether the check held or, with no check, whether the agent finished."""
        return self.ending.is_finished if self.outcome is Outcome.UNGRADED else self.passed

    @cached_property
    def digest(self) -> str:
        """A hash of all the text that the agent could read and of all that it did."""
        digest = hashlib.sha256()
        turns = [(step.observation, step.actions) for step in self.steps]
        for seen, actions in [*turns, *([(self.final, ())] if self.final else [])]:
            html = _without_identifiers(seen.html)
            parts = [seen.goal, seen.tabs, seen.tree, html, seen.error, [*map(str, actions)]]
            digest.update(without_ports(json.dumps(parts)).encode())
        return digest.hexdigest()[:16]

    def __repr__(self) -> str:
        return f"<Episode {self.task}: {self.outcome}, {self.ending}, {len(self.steps)} steps>"


def _without_identifiers(html: str) -> str:
    """Blank the attributes that libraries fill with random ids, which no rule tells from others."""
    return _TAG.sub(lambda tag: _IDENTIFIER.sub(r"\1", tag[0]), html)


def watch(episode: Episode) -> tuple[Episode, set[str]]:
    """Return a copy of the episode, and the set that collects the names read from that copy."""
    return _WatchedEpisode.copy_of(episode)


class _WatchedEpisode(Watched, Episode):
    """An episode that notes the name of each attribute that is read."""

    def __repr__(self) -> str:
        """Print the episode without counting that as a read, because printing checks nothing."""
        return repr(Episode(**{each.name: vars(self)[each.name] for each in fields(Episode)}))
