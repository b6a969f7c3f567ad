"""One step of a WebLINX demonstration: its stored page is shown, and one action is scored."""

import asyncio
import contextlib
import json
import re
from dataclasses import dataclass, field, replace
from importlib.resources import files
from typing import Any, ClassVar

from pytest_webagent.benchmarks.screenshots import as_jpeg, view_of
from pytest_webagent.benchmarks.weblinx.demonstrations import (
    CALLS,
    Demonstration,
    Store,
    Turn,
    call_of,
)
from pytest_webagent.benchmarks.weblinx.scoring import reward_of
from pytest_webagent.browser.observe.snapshot import PageSnapshot
from pytest_webagent.browser.observe.stored import stored_snapshot
from pytest_webagent.core.actions import Action
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.environment import Environment
from pytest_webagent.core.episode import Episode, Limits, Verdict
from pytest_webagent.core.errors import EpisodeStop
from pytest_webagent.core.model import Model
from pytest_webagent.core.task import NOWHERE, Task
from pytest_webagent.core.truncation import shorten

_NOTE = "\n" + files(__package__).joinpath("note.txt").read_text(encoding="utf-8").strip()
_SHOWN = 200


@dataclass(frozen=True, kw_only=True)
class StepTask(Task):
    """One step of a WebLINX demonstration, graded by comparing one action with the recorded one."""

    goal: str = ""
    url: str = NOWHERE
    max_steps: int | None = 1
    demonstration: Demonstration = field(repr=False)
    number: str
    store: Store = field(repr=False)
    pass_mark: float

    default_limits: ClassVar[Limits] = Limits(max_steps=1, actions="weblinx", multi_action=False)
    uses_memory: ClassVar[bool] = False
    """Memory is off, since the goal of a later step holds the answers to those before it."""

    @property
    def turn(self) -> Turn:
        return self.demonstration.turns[self.number]

    def environment(self) -> contextlib.nullcontext[Environment]:
        return contextlib.nullcontext(_StoredPage(self))

    async def grade(self, page: Any, episode: Episode, judge: Model | None) -> Verdict:
        tried = [step.actions[0] for step in episode.steps if step.actions and not step.error]
        return await asyncio.to_thread(self.verdict_on, tried[0] if tried else None)

    def verdict_on(self, action: Action | None) -> Verdict:
        """Grade an action by upstream's reward. A strict pass also needs the right kind."""
        reward = reward_of(action, self._box_of(action), self.turn) if action else 0.0
        passed = upstream = round(reward, 9) >= self.pass_mark
        if action is None or action.name != CALLS[self.turn["intent"]][0]:
            passed = False
        elif action.name == "tab_focus":  # Upstream wants Chrome's id of the tab, not its index.
            ids = dict(enumerate(self.demonstration.tabs(self.number)))
            passed |= ids.get(action.arguments["index"]) == self.turn["args"]["target"]
        given, recorded = (shorten(str(each), _SHOWN) for each in (action, call_of(self.turn)))
        reason = (
            f"{given if action else 'no action'} scores {reward:.2f} against {recorded}, "
            f"and the pass mark is {self.pass_mark:g} for an action of that kind"
        )
        return Verdict(passed, "" if passed else reason, reward, upstream, partial_credit=True)

    def parsed(self, key: str) -> Any:
        """Read the step's JSON file that the metadata names under `key`."""
        try:
            return json.loads(self.store.read(self.turn[key]))
        except (ValueError, RecursionError) as error:
            raise EpisodeStop(Ending.SITE, f"{self.turn[key]} is not JSON: {error}") from None

    def _box_of(self, action: Action) -> dict[str, float] | None:
        """Return the box of an action's element, if both the boxes and the saved HTML have it."""
        bid = action.arguments.get("bid")
        if not bid or not (box := self.parsed("bbox_path").get(bid)):
            return None
        marked = rb"""data-webtasks-id=["']?%s["'\s>]""" % re.escape(bid.encode())
        return box if re.search(marked, self.store.read(self.turn["html_path"])) else None


class _StoredPage(Environment):
    """The environment of a WebLINX step: a stored page, which no action changes."""

    def __init__(self, task: StepTask) -> None:
        self._task = task
        self._snapshot: PageSnapshot | None = None

    async def open(self) -> str:
        return self._task.demonstration.goal(self._task.number)

    async def observe(
        self, *, screenshot: bool, max_tokens: int | None, viewport_only: bool
    ) -> PageSnapshot:
        if self._snapshot is None:
            self._snapshot = await asyncio.to_thread(
                self._build_snapshot, screenshot, max_tokens, viewport_only
            )
        return self._snapshot

    async def perform(self, action: Action) -> None:
        """Do nothing, since a stored page does not change."""

    async def poll(self) -> Ending:
        return Ending.DONE

    def _build_snapshot(
        self, screenshot: bool, max_tokens: int | None, viewport_only: bool
    ) -> PageSnapshot:
        task, turn = self._task, self._task.turn
        tabs = task.demonstration.tabs(task.number)
        stored = [task.parsed(key) for key in ("dom_object_path", "axtree_path", "bbox_path")]
        picture = task.store.read(turn["screenshot_path"])
        try:
            snapshot = stored_snapshot(
                *stored,
                tabs=list(tabs.values()),
                view=view_of(picture),
                screenshot=as_jpeg(picture) if screenshot else None,
                zoom=turn.get("zoom") or 1,
                max_tokens=max_tokens,
                viewport_only=viewport_only,
            )
        except (LookupError, TypeError, ValueError, AttributeError, OSError) as error:
            message = f"the files of {task.id} are not in WebLINX's format: {error!r}"
            raise EpisodeStop(Ending.SITE, message) from None
        return replace(snapshot, observation=replace(snapshot.observation, action_notes=_NOTE))
