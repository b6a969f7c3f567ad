"""What the episode loop acts on: a browser, or whatever a task brings in its place."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from pytest_webagent.core.action import Action
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.observation import Observation


class Seen(Protocol):
    """What `browser.sight.Sight` holds. The runner adds the goal, step, error and action help."""

    @property
    def observation(self) -> Observation: ...

    @property
    def state(self) -> Hashable:
        """Equal for two looks only if nothing has changed. Loops are told by it."""

    @property
    def text(self) -> str: ...


class Environment(Protocol):
    """A subclass need only give `open`, `observe` and `perform`. Each may raise EpisodeStop."""

    async def open(self) -> str:
        """Come to the start of the task, and return the goal."""

    async def observe(
        self, *, screenshot: bool, max_tokens: int | None, viewport_only: bool
    ) -> Seen: ...

    async def perform(self, action: Action) -> None:
        """Any but the two ending actions. An ActionError is for the agent's eyes."""

    async def poll(self) -> Ending | None:
        """After each action: has the task itself come to an end?"""
        return None

    async def finish(self, downloads: Path | None) -> None:
        """Before grading."""
        return

    @property
    def page(self) -> Any:
        """What the task's `images` and `grade`, guards and custom actions get as their page."""
        return None

    @property
    def place(self) -> Hashable:
        """Changes when the ids of the last observation no longer mean what they did."""
        return None


@runtime_checkable
class Standalone(Protocol):
    """A task that needs no browser of ours. None is started for it."""

    def environment(self) -> AbstractAsyncContextManager[Environment]:
        """Entered after the task's set-up, and left after grading."""


@runtime_checkable
class Attached(Protocol):
    """A task whose code runs in another process, and so needs a browser that it can attach to."""

    def attached(
        self, open_page: Callable[[Mapping[str, Any]], AbstractAsyncContextManager[Any]]
    ) -> AbstractAsyncContextManager[Any]:
        """The episode's page. `open_page` takes context options, and gives one with a CDP URL."""


@runtime_checkable
class Conversing(Protocol):
    """A task that talks with the agent. `send_msg_to_user` ends it only if `poll` then says so."""

    def hear(self, page: Any, action: Action) -> None:
        """Each action that was tried, before `poll`."""

    def replies(self, page: Any) -> Sequence[str]:
        """What it has said since it was last asked."""
