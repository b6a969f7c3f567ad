"""Instruments, which watch an episode's browser context, as a recorder of its traffic does."""

from collections.abc import Mapping
from typing import Any

from pytest_webagent.core.episode import Episode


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
