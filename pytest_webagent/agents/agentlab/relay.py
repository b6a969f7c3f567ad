"""Put the HTTP calls that a worker makes on the episode's tape."""

import contextvars
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import astuple
from itertools import count
from typing import Any

from pytest_webagent.cassettes.messages import CassetteStop, Request, Response
from pytest_webagent.cassettes.routing import current
from pytest_webagent.core.clock import off_the_clock
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop
from pytest_webagent.models.faults import Fault, fault_of, redacted

_AGENTS_OWN = {"overflow": Ending.CONTEXT_OVERFLOW, "filtered": Ending.REFUSED}
_Live = tuple[contextvars.Context, ExitStack, Callable[[Response], None], Request]


class Relay:
    """For one request to the worker, which sends the live calls itself, with its own settings."""

    def __init__(self) -> None:
        self.stop: BaseException | None = None
        """Why a call was stopped."""
        self.failure: EpisodeStop | None = None
        """How the provider failed, if the last call to a model did."""
        self._cassette, self._numbers = current(), count()
        self._live: dict[int, _Live] = {}
        self._backing_off = ExitStack()

    def __call__(self, what_for: str, **arguments: Any) -> dict[str, Any]:
        try:
            if self.stop is None:
                return dict(getattr(self, f"_{what_for}")(**arguments) or {})
        except (CassetteStop, EpisodeStop) as stop:
            self.stop = stop
        return {"stop": str(self.stop)}

    def close(self) -> None:
        self._backing_off.close()
        for context, stack, *_ in self._live.values():
            context.run(stack.close)

    def _call(self, request: list[Any]) -> dict[str, Any]:
        self._backing_off.close()
        asked, stack = Request(*request), ExitStack()
        # Calls can overlap, and each changes a context variable while it lasts.
        context, keep = contextvars.copy_context(), _forget
        if self._cassette is not None:
            call = self._cassette.call(asked)
            if call.reply is not None:
                self._note(asked, call.reply)
                return {"reply": astuple(call.reply)}
            keep = context.run(stack.enter_context, call.live())
        self._live[number := next(self._numbers)] = context, stack, keep, asked
        return {"number": number}

    def _done(self, number: int, responses: list[list[Any]]) -> None:
        context, stack, keep, asked = self._live.pop(number)
        reply = Response(*responses[0]) if responses else None
        try:
            if reply is not None:
                context.run(keep, reply)
        finally:
            context.run(stack.close)
        self._note(asked, reply)

    def _unrecordable(self, what: str) -> None:
        if self._cassette is not None:
            self._cassette.unrecordable(what)

    def _note(self, asked: Request, response: Response | None) -> None:
        """AgentLab waits a minute after any error, a wrong key too, and then tries again."""
        if b'"model"' not in asked.body and b'"messages"' not in asked.body:
            return
        self.failure = None
        if response is None:
            fault = Fault(None, "it could not be reached")
        elif response.status >= 400:
            fault = fault_of(response.status, {}, response.body)
        else:
            return
        keys = [word for name, value in asked.headers if _is_key(name) for word in value.split()]
        status = f" with status {fault.status}" if fault.status else ""
        message = f"the agent's provider failed{status}: {redacted(fault.text, keys)}"
        ending = _AGENTS_OWN.get(fault.kind, Ending.PROVIDER)
        self.failure = EpisodeStop(ending, message, fatal=fault.kind in ("denied", "quota"))
        if self.failure.fatal:
            raise self.failure
        self._backing_off.enter_context(off_the_clock())


def _is_key(header: str) -> bool:
    return header.lower().endswith(("authorization", "key"))


def _forget(response: Response, /) -> None:
    pass
