"""Hold an action that sends, pays, deletes or cancels until a person has said yes."""

from collections.abc import Awaitable, Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any

from pytest_webagent.browser.lending import LendingSession, session_of
from pytest_webagent.core.action import Action
from pytest_webagent.core.budget import shorten
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.environment import Environment
from pytest_webagent.core.errors import EpisodeStop
from pytest_webagent.core.guard import Guard
from pytest_webagent.core.observation import Observation
from pytest_webagent.core.printable import printable
from pytest_webagent.guards.effects import Effect, effects_of
from pytest_webagent.guards.rules import rules_named

_LONGEST = 200


@dataclass(frozen=True)
class Request:
    """Each text is one printable line, with the task's secrets masked."""

    rules: tuple[str, ...]
    action: str
    """Without any text that would go into a sensitive field."""
    target: str
    """What the page calls the control."""
    url: str

    def __str__(self) -> str:
        rules = ", ".join(self.rules)
        return f'{self.action} on "{self.target}" at {self.url} needs approval ({rules}).'


class Approvals(Guard):
    _session: LendingSession

    def __init__(
        self, approved: Iterable[str] = (), ask: Callable[[Request], Awaitable[bool]] | None = None
    ) -> None:
        """A no ends the episode. To tell the agent and go on, `ask` raises ActionError."""
        self._approved, self._ask = rules_named(approved), ask
        self._fields: set[Hashable] = set()
        self._pressed: set[Hashable] = set()

    async def start(self, environment: Environment) -> None:
        self._session = session_of(environment, "approvals")

    async def before_action(self, page: Any, observation: Observation, action: Action) -> None:
        # One yes covers both halves of a click, and all the keys that go into one field.
        allowed = self._pressed if action.name == "mouse_up" else set()
        while True:
            effects = await effects_of(self._session, action)
            due = [e for e in effects if not self._is_settled(e) and e.identity not in allowed]
            if not due:
                break
            await self._require_yes(self._request(action, due, effects))
            self._fields |= {each.place for each in due if each.rule == "sensitive-field"}
            # The page may have changed while the person thought, so look again.
            allowed = {each.identity for each in effects}
        if action.name != "mouse_move":
            self._pressed = {e.identity for e in effects} if action.name == "mouse_down" else set()

    def _is_settled(self, effect: Effect) -> bool:
        known = effect.rule == "sensitive-field" and effect.place in self._fields
        return known or effect.rule in self._approved

    async def _require_yes(self, request: Request) -> None:
        if self._ask is None:
            raise EpisodeStop(Ending.NOT_APPROVED, f"{request} Nobody could be asked")
        if not await self._ask(request):
            raise EpisodeStop(Ending.NOT_APPROVED, f"{request} It was declined")

    def _request(self, action: Action, due: list[Effect], effects: list[Effect]) -> Request:
        def line(text: str) -> str:
            hidden = " ".join(self._session.mask.hide(text).split())
            return printable(shorten(hidden, _LONGEST), keep="")

        private = any(each.rule == "sensitive-field" for each in effects)
        return Request(
            rules=tuple(dict.fromkeys(each.rule for each in due)),
            action=line(f"{action.name}(...)" if private else repr(action)),
            target=line(", ".join(dict.fromkeys(each.label for each in due))),
            url=line(self._session.page.url),
        )
