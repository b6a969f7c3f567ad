"""One step of an episode as its cassette needs it: the page, and its actions and their effect."""

from dataclasses import dataclass, field
from typing import Any

from pytest_webagent.browser.observe.snapshot import PageSnapshot
from pytest_webagent.core.actions import ENDING_ACTIONS, Action
from pytest_webagent.core.observation import Observation
from pytest_webagent.runner.replay.effects import Effect, PageContent
from pytest_webagent.runner.replay.stored_page import StoredPage, stored
from pytest_webagent.runner.replay.targets import Targets

StoredStep = dict[str, Any]
"""A stored page with, if the agent was asked on it, its `actions` and their `effect`."""


@dataclass
class Turn:
    """One page of an episode under way, and what has been decided and done on it."""

    today: Observation
    content: PageContent
    volatile: dict[int, str]
    """The stable rest of each line of the tree that a `volatile` selector matches."""
    recorded: StoredStep | None = None
    """The step of the cassette that this one follows. None once the episode is live."""
    is_exact: bool = True
    """Whether today's page has the text and layout of the recorded one."""
    looks_alike: bool = True
    mismatch: str = ""
    """Why the recorded step cannot be played on today's page."""
    stale: str = ""
    """How the page has changed, if the recording's answer may rest on that."""
    shown: Observation | None = None
    """What the agent was handed, and `read` has the names that it has read of that."""
    read: set[str] = field(default_factory=set)
    actions: list[dict[str, Any]] | None = None
    """For each action: its `call`, and once it has been tried its `targets` and any `error`."""
    meanwhile: dict[str, Any] = field(default_factory=dict)
    """What the page did by itself while the agent was deciding."""
    effect: Effect = field(default_factory=dict)

    @classmethod
    def of(cls, snapshot: PageSnapshot, before: "Turn | None") -> "Turn":
        """The turn that begins on a page whose volatile parts have been marked."""
        outline, nodes = snapshot.outline, snapshot.observation.nodes
        marked = {id(e.line): e.stable_name for e in outline.items if e.stable_name is not None}
        volatile = {n: marked[id(line)] for n, line in enumerate(nodes) if id(line) in marked}
        content = PageContent.of(outline, before.content if before else None)
        return cls(snapshot.observation, content, volatile)

    @property
    def page(self) -> StoredPage:
        """The page that the agent's requests were about, as a cassette holds it."""
        if self.recorded is None or self.is_exact:
            return stored(self.today, self.read, self.volatile)
        return {
            k: v for k, v in self.recorded.items() if k not in ("meanwhile", "actions", "effect")
        }

    def decide(self, calls: list[str]) -> None:
        self.actions = [{"call": call} for call in calls]

    def tried(self, index: int, targets: Targets) -> None:
        assert self.actions is not None
        self.actions[index]["targets"] = targets

    def failed(self, index: int, error: str, *, refused: bool) -> None:
        """Note an action's error. A `refused` one was stopped by a guard, and not by the page."""
        assert self.actions is not None
        self.actions[index] |= {"error": error, **({"refused": True} if refused else {})}

    def to_store(self) -> StoredStep:
        step = self.page
        if meanwhile := (self.recorded or {"meanwhile": self.meanwhile}).get("meanwhile"):
            step["meanwhile"] = meanwhile
        if self.actions is not None:
            step["actions"] = self.actions
        return step | ({"effect": self.effect} if self.effect else {})


def changes_page(action: Action) -> bool:
    """Whether an action is expected to have an effect of its own, which waiting has not."""
    return action.name not in ("noop", "scroll", "scroll_at", *ENDING_ACTIONS)
