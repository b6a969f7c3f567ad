"""Hooks into an episode: guards vet its actions, and instruments watch its browser context."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

from pytest_webagent.core.actions import Action
from pytest_webagent.core.environment import Environment
from pytest_webagent.core.episode import Episode
from pytest_webagent.core.observation import Observation


class Guard:
    """Hooks around an episode's observations and actions. A subclass overrides those it needs.

    Their time is not charged to the agent, and any may raise EpisodeStop. `page` is the active
    Playwright page, or None while a dialog has frozen it or if the task has no browser. An action
    holds a secret's placeholder, not its value.
    """

    async def start(self, environment: Environment) -> None:
        """Prepare the guard, before the task's page opens."""

    async def before_observation(self, page: Any) -> None:
        """Run before each observation, including the first and the final one."""

    async def before_action(self, page: Any, observation: Observation, action: Action) -> None:
        """Vet an action, even one that ends the task. An ActionError refuses it to the agent."""

    async def after_action(self, page: Any, action: Action, error: str | None) -> None:
        """Run once the page has settled after an action that no guard refused."""


@runtime_checkable
class Guarded(Protocol):
    """A task with guards of its own, which run after the guards that the settings ask for."""

    def guards(self) -> Sequence[Guard]:
        """Return the task's guards. Called once for each episode."""


class Instrument:
    """Hooks around an episode's browser context. A subclass overrides those it needs."""

    def context_options(self) -> Mapping[str, Any]:
        """Return the options that the instrument needs from Playwright's `new_context`."""
        return {}

    async def start(self, page: Any) -> None:
        """Start watching, before the task's page opens."""

    async def stop(self, page: Any) -> None:
        """Stop watching, after grading or an error and while the context is still open."""

    def conclude(self, episode: Episode) -> Episode:
        """Return the episode, perhaps turned into an error, after the context has closed."""
        return episode
