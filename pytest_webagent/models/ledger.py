"""An episode's model calls: routed through its cassette, counted, priced and held to the budget."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Protocol

from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode, ModelCall
from pytest_webagent.core.errors import EpisodeStop
from pytest_webagent.core.model import Message, Model, Prompt, Reply, Tool
from pytest_webagent.models.cassettes import Exchange, Tape, TapeStop
from pytest_webagent.models.transcript import prompt_text, reply_text
from pytest_webagent.models.usage import Prices, usage_of

_TIMED_OUT = "timed_out_at_step"


class Budget(Protocol):
    def spend(self, dollars: float | None) -> None: ...

    def check(self) -> None:
        """Raise EpisodeStop if no further live call may be made."""


class Ledger:
    """Calls are read off the wire, so those of an agent's own client count like ours."""

    def __init__(
        self,
        open_tape: Callable[..., Tape],
        budget: Budget,
        *,
        timeout: float,
        strict: bool = True,
        prices: Prices | None = None,
    ) -> None:
        """With `strict`, a recording that is left over is an error, and otherwise drift."""
        self.tape = open_tape(on_exchange=self._on_exchange, before_live_call=budget.check)
        self._budget, self._timeout, self._strict, self._prices = budget, timeout, strict, prices
        self._judge: Model | None = None
        self._calls: list[ModelCall] = []

    @property
    def calls(self) -> Sequence[ModelCall]:
        return tuple(self._calls)

    @contextmanager
    def listening(self, step: int, judge: Model | None = None) -> Iterator[None]:
        """Take in the calls of this block. What stopped one ends the episode, even if caught."""
        tape, self._judge = self.tape, judge
        tape.step = step
        try:
            with tape.active():
                yield
        except EpisodeStop as stop:
            if stop.ending is Ending.TIMEOUT:
                self._blame_for_timeout(step)
            raise
        except TapeStop:
            if tape.stop is None:
                raise
        finally:
            if tape.stop is not None:
                cause = tape.stop.__cause__
                if isinstance(cause, EpisodeStop | OSError):
                    raise cause from None
                raise EpisodeStop(Ending.CASSETTE_MISS, str(tape.stop)) from None

    def end_if_recording_timed_out(self, step: int) -> None:
        """A replay is quicker than its recording was, and must still end where that did."""
        if self.tape.replaying and self.tape.recorded_header.get(_TIMED_OUT) == step:
            self.tape.header[_TIMED_OUT] = step
            raise EpisodeStop(Ending.TIMEOUT, "the agent used up its time here when recorded")

    def as_judge(self, model: Model, step: int) -> Model:
        return _Judge(self, model, step)

    async def ask_aside(self, model: Model, prompt: Sequence[Message], step: int) -> Reply:
        """A live call that no cassette holds. It is not the agent's, so it counts as a judge's."""
        self._budget.check()
        started = time.monotonic()
        reply = await model.complete(prompt)
        self._budget.spend(reply.usage.cost)
        self._calls.append(
            ModelCall(
                step=step,
                prompt="\n\n".join(f"[{message.role}]\n{message.content}" for message in prompt),
                reply=reply.text,
                usage=reply.usage,
                seconds=time.monotonic() - started,
                live=True,
                judge=True,
            )
        )
        return reply

    def settle(self, episode: Episode) -> Episode:
        """Close the books. Only an episode that ran its course replaces a cassette."""
        tape = self.tape
        episode = replace(episode, calls=tuple(self._calls), drift=tuple(tape.drift))
        if episode.ending.is_error:
            tape.close()
            return episode
        tape.save()
        if not tape.unused or _TIMED_OUT in tape.header:
            return episode
        detail = f"the episode ended with {tape.unused} of the calls in {tape.path} unused"
        if self._strict:
            return replace(episode, ending=Ending.CASSETTE_MISS, detail=detail, verdict=None)
        return replace(episode, drift=(*episode.drift, detail))

    def _blame_for_timeout(self, step: int) -> None:
        since = self.tape.waiting_since
        if since is not None and (waited := time.monotonic() - since) > self._timeout / 2:
            message = f"the provider had not answered after {waited:.0f} s, when time ran out"
            raise EpisodeStop(Ending.PROVIDER, message) from None
        self.tape.header[_TIMED_OUT] = step

    def _on_exchange(self, exchange: Exchange) -> None:
        prices = getattr(self._judge, "prices", None) if self._judge else self._prices
        usage = usage_of(exchange.url, exchange.request, exchange.response, prices=prices)
        if usage is None:
            return
        if exchange.live:
            self._budget.spend(usage.cost)
        self._calls.append(
            ModelCall(
                step=exchange.step,
                prompt=prompt_text(exchange.request),
                reply=reply_text(exchange.response),
                usage=usage,
                seconds=exchange.seconds,
                live=exchange.live,
                judge=self._judge is not None,
            )
        )


@dataclass(frozen=True)
class _Judge:
    """Of all that a check does, only its judge's calls are recorded: the rest must stay live."""

    ledger: Ledger
    model: Model
    step: int

    @property
    def name(self) -> str:
        return self.model.name

    async def complete(self, prompt: Prompt, *, tools: Sequence[Tool] = ()) -> Reply:
        with self.ledger.listening(self.step, self.model):
            return await self.model.complete(prompt, tools=tools)

    def complete_sync(self, prompt: Prompt, *, tools: Sequence[Tool] = ()) -> Reply:
        with self.ledger.listening(self.step, self.model):
            return self.model.complete_sync(prompt, tools=tools)
