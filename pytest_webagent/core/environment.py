"""What the episode loop acts on: a browser, or whatever a task brings in its place."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from pytest_webagent.core.actions import Action
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.observation import Observation


class Snapshot(Protocol):
    """One look at an environment, such as a `PageSnapshot`. The runner adds the goal and step."""

    @property
    def observation(self) -> Observation:
        """What the agent is shown of the environment."""

    @property
    def state(self) -> Hashable:
        """A value that stays equal only while nothing changes. The runner detects loops with it."""

    @property
    def text(self) -> str:
        """The whole visible text, whatever the observation's budget."""


class Environment(Protocol):
    """What an episode observes and acts on: a browser, a desktop or a stored page.

    A subclass need only implement `open`, `observe` and `perform`. Each may raise EpisodeStop.
    """

    async def open(self) -> str:
        """Go to the start of the task, and return the goal."""

    async def observe(
        self, *, screenshot: bool, max_tokens: int | None, viewport_only: bool
    ) -> Snapshot:
        """Take a snapshot of the environment for the agent's next step."""

    async def perform(self, action: Action) -> None:
        """Carry out an action that does not end the episode. The agent is shown an ActionError."""

    async def poll(self) -> Ending | None:
        """Return an ending if the task itself is over. Called after each action."""
        return None

    async def finish(self, downloads: Path | None) -> None:
        """Do whatever must happen between the last action and grading."""
        return

    @property
    def page(self) -> Any:
        """The object that guards, custom actions and the task's `grade` get as `page`."""
        return None

    @property
    def place(self) -> Hashable:
        """A value that changes when the element ids of the last observation stop being valid."""
        return None


@runtime_checkable
class Standalone(Protocol):
    """A task that brings its own environment, so that no browser is started for it."""

    def environment(self) -> AbstractAsyncContextManager[Environment]:
        """Return the task's environment, entered after set-up and left after grading."""


@runtime_checkable
class Attached(Protocol):
    """A task whose code runs in another process, and so needs a browser that it can attach to."""

    def attached(
        self, open_page: Callable[[Mapping[str, Any]], AbstractAsyncContextManager[Any]]
    ) -> AbstractAsyncContextManager[Any]:
        """Open the episode's page by calling `open_page` with context options, and yield its
        result.

        That result has the Playwright page as `page`, and its browser's address as `cdp_url`.
        """


@runtime_checkable
class Conversing(Protocol):
    """A task that talks with the agent. `send_msg_to_user` ends it only if `poll` then says so."""

    def hear(self, page: Any, action: Action) -> None:
        """Receive an action that the agent tried. Called before `poll`."""

    def replies(self, page: Any) -> Sequence[str]:
        """Return the messages that the task has sent to the agent since the last call."""
