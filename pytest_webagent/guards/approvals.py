"""Hold an action that sends, pays, deletes or otherwise writes until a person has said yes."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any

from pytest_webagent.browser.network.filter import Write
from pytest_webagent.browser.session import BrowserSession, session_of
from pytest_webagent.core.actions import Action
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.environment import Environment
from pytest_webagent.core.errors import EpisodeStop
from pytest_webagent.core.hooks import Guard
from pytest_webagent.core.observation import Observation
from pytest_webagent.core.text import printable
from pytest_webagent.core.truncation import shorten
from pytest_webagent.guards.control import Control
from pytest_webagent.guards.effects import Effect, effects_of
from pytest_webagent.guards.rules import is_harmless_action, rules_named
from pytest_webagent.guards.write_hold import Cause, WriteHold

_LONGEST = 200


@dataclass(frozen=True)
class Request:
    """A question for a person about one action. Each text is one line, with secrets masked."""

    rules: tuple[str, ...]
    action: str
    """The action as a call, without any text that would go into a sensitive field."""
    target: str
    """What the page calls the control that the action uses."""
    url: str

    def __str__(self) -> str:
        rules = ", ".join(self.rules)
        return f'{self.action} on "{self.target}" at {self.url} needs approval ({rules}).'


class Approvals(Guard):
    """The guard that asks a person before an action that comes under an approval rule."""

    _session: BrowserSession

    def __init__(
        self, approved: Iterable[str] = (), ask: Callable[[Request], Awaitable[bool]] | None = None
    ) -> None:
        """Let the `approved` rules pass, and put each other request to `ask`.

        A no ends the episode. To tell the agent and go on, `ask` raises ActionError.
        """
        self._approved, self._ask = rules_named(approved), ask
        self._fields: set[Hashable] = set()
        self._pressed: set[Hashable] = set()
        self._writes: WriteHold | None = None
        self._asking = asyncio.Lock()

    async def start(self, environment: Environment) -> None:
        self._session = session_of(environment, "approvals")
        if "write" not in self._approved:
            self._writes = WriteHold(self._session, self._require_yes_to_write)
            await self._session.guard_writes(self._writes)

    async def before_observation(self, page: Any) -> None:
        if self._writes:
            await self._writes.finish_questions()

    async def after_action(self, page: Any, action: Action, error: str | None) -> None:
        if self._writes:
            await self._writes.end()

    async def before_action(self, page: Any, observation: Observation, action: Action) -> None:
        if self._writes:
            await self._writes.finish_questions()
        # One yes covers both halves of a click, and all the keys that go into one field.
        allowed = self._pressed if action.name == "mouse_up" else set()
        asked = False
        while True:
            used: list[Control] = []
            effects = await effects_of(self._session, action, used)
            due = [e for e in effects if not self._is_settled(e) and e.identity not in allowed]
            if not due:
                break
            await self._require_yes(self._request(action, due, effects))
            asked = True
            self._fields |= {each.place for each in due if each.rule == "sensitive-field"}
            # The page may have changed while the person thought, so look again.
            allowed = {each.identity for each in effects}
        if action.name != "mouse_move":
            self._pressed = {e.identity for e in effects} if action.name == "mouse_down" else set()
        if self._writes:
            # Leave to type in a field is no leave to submit it, unless it was given just now.
            approved = asked or any(each.rule != "sensitive-field" for each in effects)
            # A noop while a dialog is open must not approve the action that opened the dialog.
            held, frozen = self._session.executor.held, self._session.frozen
            harmless = not frozen and is_harmless_action(action, used, held)
            target = ", ".join(dict.fromkeys(each.label for each in used if each != Control()))
            await self._writes.begin(
                action, _shown(action, effects), target, allowed=approved or harmless
            )

    def _is_settled(self, effect: Effect) -> bool:
        """Whether an effect needs no question, as its rule or its field is approved already."""
        known = effect.rule == "sensitive-field" and effect.place in self._fields
        return known or effect.rule in self._approved

    async def _require_yes(self, request: Request) -> None:
        if self._ask is None:
            raise EpisodeStop(Ending.NOT_APPROVED, f"{request} Nobody could be asked")
        async with self._asking:  # A timer's write can come up while an action is being judged.
            if not await self._ask(request):
                raise EpisodeStop(Ending.NOT_APPROVED, f"{request} It was declined")

    async def _require_yes_to_write(self, cause: Cause, write: Write) -> None:
        address = write.url.partition("?")[0]
        await self._require_yes(
            Request(
                rules=("write",),
                action=self._line(cause.shown),
                target=self._line(f"{cause.target or 'the page'} ({write.method} {address})"),
                url=self._line(cause.url),
            )
        )

    def _request(self, action: Action, due: list[Effect], effects: list[Effect]) -> Request:
        return Request(
            rules=tuple(dict.fromkeys(each.rule for each in due)),
            action=self._line(_shown(action, effects)),
            target=self._line(", ".join(dict.fromkeys(each.label for each in due))),
            url=self._line(self._session.page.url),
        )

    def _line(self, text: str) -> str:
        """Make a page's text safe to show a person: one short printable line with no secret."""
        hidden = " ".join(self._session.mask.hide(text).split())
        return printable(shorten(hidden, _LONGEST), keep="")


def _shown(action: Action, effects: list[Effect]) -> str:
    """Write an action as a call, without any text that would go into a sensitive field."""
    private = any(each.rule == "sensitive-field" for each in effects)
    return f"{action.name}(...)" if private else repr(action)
