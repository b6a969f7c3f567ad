"""Put the HTTP calls that a worker makes through the episode's cassette."""

import contextvars
from contextlib import ExitStack
from dataclasses import astuple
from itertools import count
from typing import Any

from pytest_webagent.cassettes.messages import CassetteStop, Request, Response
from pytest_webagent.cassettes.routing import Keep, current
from pytest_webagent.core.clock import off_the_clock
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop
from pytest_webagent.models.faults import ProviderError, fault_of, redacted
from pytest_webagent.redaction.traffic import api_keys_in

_AGENTS_OWN = {"overflow": Ending.CONTEXT_OVERFLOW, "filtered": Ending.REFUSED}
_Live = tuple[contextvars.Context, ExitStack, Keep, Request]


class Relay:
    """The host's side of a worker's HTTP calls, while the worker runs one piece of agent code.

    The relay replays or records each call. The worker sends live ones itself, with its own
    settings.
    """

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
        """End the live calls that the worker has left unfinished."""
        self._backing_off.close()
        for context, stack, *_ in self._live.values():
            context.run(stack.close)

    def _call(self, request: list[Any]) -> dict[str, Any]:
        """Answer a worker's request with its recorded reply, or with a number for a live call."""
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
        """Record the response to a live call. `responses` is empty if it got none."""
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
        """Note how a model call ended. A failure stops the agent's clock, and a fatal one the run.

        AgentLab waits a minute after any error, a wrong key too, and then tries again.
        """
        if b'"model"' not in asked.body and b'"messages"' not in asked.body:
            return
        self.failure = None
        if response is None:
            fault = ProviderError(None, "it could not be reached")
        elif response.status >= 400:
            fault = fault_of(response.status, {}, response.body)
        else:
            return
        keys = api_keys_in(asked.headers)
        status = f" with status {fault.status}" if fault.status else ""
        message = f"the agent's provider failed{status}: {redacted(fault.text, keys)}"
        ending = _AGENTS_OWN.get(fault.kind, Ending.PROVIDER)
        self.failure = EpisodeStop(ending, message, fatal=fault.kind in ("denied", "quota"))
        if self.failure.fatal:
            raise self.failure
        self._backing_off.enter_context(off_the_clock())


def _forget(response: Response, /) -> None:
    pass
