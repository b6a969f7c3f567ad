"""Something that sees each action of an episode, and can hold, refuse or note it."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from pytest_webagent.core.action import Action
from pytest_webagent.core.environment import Environment
from pytest_webagent.core.observation import Observation


class Guard:
    """Each stage does nothing unless a subclass overrides it, and is off the agent's clock.

    Any stage may raise EpisodeStop. `page` is the active Playwright page, or None while there is
    none to use: a dialog has frozen it, or the task has no browser. An action holds a secret's
    placeholder, not its value.
    """

    async def start(self, environment: Environment) -> None:
        """Before the task opens."""

    async def before_observation(self, page: Any) -> None:
        """Also before the first and the final one."""

    async def before_action(self, page: Any, observation: Observation, action: Action) -> None:
        """The two ending actions come here too. An ActionError refuses it and tells the agent."""

    async def after_action(self, page: Any, action: Action, error: str | None) -> None:
        """The page has come to rest. Not called for an action that a guard refused."""


@runtime_checkable
class Guarded(Protocol):
    """A task with guards of its own, which come after those of the plan."""

    def guards(self) -> Sequence[Guard]:
        """Called once for each episode."""
