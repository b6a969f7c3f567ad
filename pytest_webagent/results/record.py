"""The record of an episode, which is one line of episodes.jsonl."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode
from pytest_webagent.core.model import Usage

FAILED_BY_TEST = "the test failed: "
"""How `reason` starts when an assert, and not the check, has failed an episode."""
_LONGEST_SIGN = 300


@dataclass(frozen=True, kw_only=True)
class Identity:
    """Which agent and model play which task in an episode.

    It is known before the episode starts.
    """

    case: str
    """The episode's id less its agent and model. Baselines and comparisons pair episodes on it."""
    task: str
    seed: int | None = None
    agent: str
    model: str | None = None
    benchmark: str | None = None
    test: str = ""
    """pytest's node id."""
    scripted: bool = False
    """Whether the agent knows the solutions, so that this is no model's score."""
    key_nodes: int | None = None
    """The number of a Mind2Web-Live task's key nodes. Its reward is the share that was reached."""
    task_file: bool = False
    """Whether the benchmark is a user's own task file."""
    file: str | None = None
    """The path of a `*.webagent.*` task file from pytest's root, by which it is seen to be gone."""
    conditions: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The options besides the limits that change a score, such as guards and memory."""

    @property
    def id(self) -> str:
        return "|".join(filter(None, [self.case, self.agent, self.model]))

    @property
    def entrant(self) -> str:
        return f"{self.agent} + {self.model}" if self.model else self.agent


@dataclass(frozen=True, kw_only=True)
class Record(Identity):
    """An episode's line in episodes.jsonl.

    `outcome` and `ending` are plain strings, because a later version may know more of them.
    """

    attempt: int = 1
    outcome: str
    ending: str | None = None
    detail: str = ""
    blocked: bool = False
    """Whether the episode was skipped for a failed requirement, and so counts as a miss."""
    reason: str = ""
    """Why the verdict is what it is."""
    last_error: str = ""
    """The latest error that the agent was told of in its last three steps."""
    repeated_action: str = ""
    """The action that the agent tried three times or more in its last ten steps, or in a loop."""
    reward: float | None = None
    strict_passed: bool | None = None
    upstream_passed: bool | None = None
    partial_credit: bool = False
    goal: str = ""
    answer: str | None = None
    url: str = ""
    steps: int = 0
    seconds: float = 0.0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = 0.0
    judge_cost: float | None = 0.0
    live_calls: int = 0
    replayed_calls: int = 0
    drifted: bool = False
    replay: str | None = None
    """`exact`, `adapted` or `healed`. None for an episode that was live, or ended in an error."""
    passed_when_recorded: bool | None = None
    limits: Mapping[str, Any] = field(default_factory=dict, hash=False)
    digest: str | None = None
    trace: str | None = None
    """The episode's folder, relative to the run's."""

    @classmethod
    def of(cls, identity: Identity, episode: Episode, **more: Any) -> Self:
        """The record of a finished episode, with `more` as further fields."""
        verdict, usage = episode.verdict, episode.usage
        values: dict[str, Any] = {
            "outcome": episode.outcome.value,
            "ending": episode.ending.value,
            "detail": episode.detail,
            "reason": "" if verdict is None else verdict.reason,
            "last_error": _last_error(episode)[:_LONGEST_SIGN],
            "repeated_action": _repeated_action(episode)[:_LONGEST_SIGN],
            "reward": episode.reward,
            "strict_passed": None if verdict is None or verdict.passes_at_start else verdict.passed,
            "upstream_passed": None if verdict is None else verdict.upstream_passed,
            "partial_credit": verdict is not None and verdict.partial_credit,
            "goal": episode.goal,
            "answer": episode.answer,
            "url": episode.url,
            "steps": len(episode.steps),
            "seconds": round(episode.seconds, 3),
            "input_tokens": usage.input_tokens,
            "output_tokens": usage.output_tokens,
            "cached_tokens": usage.cache_read_tokens,
            "cost": usage.cost,
            "judge_cost": sum((c.usage for c in episode.calls if c.judge), Usage()).cost,
            "live_calls": sum(call.live for call in episode.calls),
            "replayed_calls": sum(not call.live for call in episode.calls),
            "drifted": bool(episode.drift),
            "replay": episode.replay,
            "passed_when_recorded": episode.passed_when_recorded,
            "limits": asdict(episode.limits),
            "digest": episode.digest,
        }
        return cls(**(asdict(identity) | values | more))

    @classmethod
    def from_json(cls, line: Mapping[str, Any]) -> Self:
        """Read a line of episodes.jsonl, passing over fields that this version does not know."""
        known = {each.name: line[each.name] for each in fields(cls) if each.name in line}
        if "id" in line:  # It is the key, and `case` only a convenience for other readers.
            entrant = "".join(f"|{line[name]}" for name in ("agent", "model") if line.get(name))
            known["case"] = str(line["id"]).removesuffix(entrant)
        if "blocked" not in line and line.get("outcome") == "skipped":  # As release 0.1.0 wrote it.
            known["blocked"] = str(line.get("detail")).startswith("it requires ")
        return cls(**known)

    def to_json(self) -> dict[str, Any]:
        return {"id": self.id, **vars(self)}

    @property
    def counts(self) -> bool:
        """Whether the episode is in a success rate's denominator."""
        return self.blocked or self.outcome in ("passed", "failed", "error")

    @property
    def credit(self) -> float:
        """What the episode adds to a mean reward. An error earns nothing."""
        return 0.0 if self.outcome == "error" else self.reward or 0.0


def has_known_usage(record: Record) -> bool:
    """Whether a call was seen or none was due. If not, a model may have been asked unseen."""
    return bool(record.scripted or record.cost or record.input_tokens or record.output_tokens)


def _last_error(episode: Episode) -> str:
    return next((step.error for step in reversed(episode.steps[-3:]) if step.error), "")


def _repeated_action(episode: Episode) -> str:
    tries = Counter(
        action for step in episode.steps[-10:] for action in dict.fromkeys(map(str, step.actions))
    )
    least = 2 if episode.ending is Ending.LOOP else 3
    return next((action for action, count in tries.most_common(1) if count >= least), "")
