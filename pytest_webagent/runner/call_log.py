"""An episode's model calls: routed through its cassette, counted, priced and held to the budget."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Protocol

from pytest_webagent.cassettes import Cassette, Exchange, unrecorded
from pytest_webagent.cassettes.messages import Recording, Response
from pytest_webagent.cassettes.replies import is_transient_fault
from pytest_webagent.core.clock import monitored_by
from pytest_webagent.core.ending import Ending, Outcome
from pytest_webagent.core.episode import Episode, ModelCall
from pytest_webagent.core.errors import EpisodeStop, setting
from pytest_webagent.core.model import Message, Model, Prompt, Reply, Tool
from pytest_webagent.core.model_requests import Purpose, model_named, purpose_of
from pytest_webagent.models.faults import fault_of, redacted
from pytest_webagent.models.model import ProviderModel, calling_model
from pytest_webagent.models.transcript import prompt_text, reply_text
from pytest_webagent.models.usage import Prices, content_from, usage_of
from pytest_webagent.runner.cassette_folder import place_healed
from pytest_webagent.runner.outages import OutageMonitor
from pytest_webagent.runner.whole_calls import WholeCalls

ANSWER_READ, BY_TEST = "answer_read_by", "test"
"""The cassette's field that says who read the answer, and its value if the test did."""
FAILED = "failed"
"""The cassette's field that is set if the episode failed when it was recorded."""
_TIMED_OUT = "timed_out_at_step"


class Budget(Protocol):
    """A run's cost limit in dollars, and what has been spent against it."""

    limit: float | None

    def spend(self, dollars: float | None) -> None: ...

    def check(self) -> None:
        """Raise EpisodeStop if no further live call may be made."""


class CallLog:
    """One episode's model calls, with their cost and the provider's failures.

    Calls are read off the wire, so those of an agent's own client count like ours.
    """

    def __init__(
        self,
        open_cassette: Callable[..., Cassette],
        budget: Budget,
        *,
        prices: Prices | None = None,
    ) -> None:
        self._budget, self._prices = budget, prices
        self._judge: Model | None = None
        self._grading = False
        self._calls: list[ModelCall] = []
        self._outages = OutageMonitor()
        self.decisions = 0
        """How many of the calls generated a reply, as opposed to an embedding or an error."""
        self._saved: dict[str, Any] | None = None
        self.stale_answer = ""
        """Why a replayed answer may be out of date, which matters only if something reads it."""
        self.keyless: dict[Model, str] = {}
        """The models that can only replay, each with the error that says what it lacks."""
        self.cassette = open_cassette(
            on_exchange=self._on_exchange, before_live_call=self._before_live_call, observer=self
        )
        self.whole_calls = WholeCalls(self.cassette.hide)

    @property
    def calls(self) -> Sequence[ModelCall]:
        return tuple(self._calls)

    @property
    def recorded_replies(self) -> list[str]:
        """The text of each reply in the cassette."""
        return [reply_text(each.response.body) for each in self.cassette.recordings]

    def rewind(self) -> None:
        """Forget the calls that were replayed, so that a new agent can make them again."""
        self._calls.clear()
        self.whole_calls.clear()
        self.cassette.rewind()

    @contextmanager
    def listening(self, step: int) -> Iterator[None]:
        """Log every call of this block as the agent's, and any thread's model calls from now on."""
        cassette = self.cassette
        cassette.open()
        self.whole_calls.agents_turn = True
        try:
            with self._ending_if_stopped(step), cassette.active(), monitored_by(self._outages):
                try:
                    yield
                except EpisodeStop as stop:
                    if stop.ending is Ending.TIMEOUT:
                        self._raise_if_given_up()
                        cassette.header[_TIMED_OUT] = step
                    raise
        finally:
            self.whole_calls.agents_turn = False
            self._outages.end_step()

    @contextmanager
    def grading(self, step: int, judge: Model | None = None) -> Iterator[None]:
        """Log the model calls of this block as a judge's. Its other requests stay live.

        With `judge`, the block is one call to that model, and all its requests are logged.
        """
        self._grading, self._judge = True, judge
        with self._ending_if_stopped(step), self.cassette.active(model_calls_only=judge is None):
            yield

    @contextmanager
    def _ending_if_stopped(self, step: int) -> Iterator[None]:
        """End the episode if a call of this step is stopped, even if the caller catches that."""
        self.cassette.step = step
        try:
            yield
        finally:
            if stop := self._stop():
                raise stop from None

    def _stop(self) -> EpisodeStop | OSError | None:
        """The error that ends the episode, if the cassette has stopped a call."""
        if (stop := self.cassette.stop) is None:
            return None
        if isinstance(stop.__cause__, EpisodeStop | OSError):
            return stop.__cause__
        miss = EpisodeStop(Ending.CASSETTE_MISS, str(stop))
        miss.attachments = {
            f"request-{name}.txt": text.encode(errors="replace")
            for name, text in self.cassette.missed.items()
        }
        return miss

    def end_if_recording_timed_out(self, step: int) -> None:
        """End a replay as a timeout at the step where its slower recording ran out of time."""
        if self.cassette.offline and self.cassette.recorded_header.get(_TIMED_OUT) == step:
            self.cassette.header[_TIMED_OUT] = step
            raise EpisodeStop(Ending.TIMEOUT, "the agent used up its time here when recorded")

    def as_judge(self, model: Model, step: int) -> Model:
        """The model, wrapped so that its calls are logged as a judge's at this step."""
        return _Judge(self, model, step)

    async def ask_aside(self, model: Model, prompt: Sequence[Message], step: int) -> Reply:
        """Make a live model call that no cassette holds, and count its cost as a judge's."""
        self._check_budget(model)
        started = time.monotonic()
        with unrecorded():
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
        """Close the cassette, and return the episode with its calls and its final ending.

        The cassette is saved only if the episode did not end in an error.
        """
        cassette = self.cassette
        cassette.close()
        episode = replace(episode, calls=tuple(self._calls), drift=tuple(cassette.drift))
        if cause := self._provider_failure(episode):
            episode = replace(episode, ending=Ending.PROVIDER, detail=cause, verdict=None)
        if (stop := self._stop()) and not episode.ending.is_error:  # In a thread of somebody else.
            if not isinstance(stop, EpisodeStop):
                raise stop
            episode = replace(episode, ending=stop.ending, detail=str(stop), verdict=None)
        if episode.ending.is_error:
            return episode
        if cassette.unused and _TIMED_OUT not in cassette.header:
            episode = self._ended_early(episode)
        if episode.ending.is_error:
            return episode
        cassette.header |= {FAILED: True} if episode.outcome is Outcome.FAILED else {}
        cassette.save(even_if_empty=_TIMED_OUT in cassette.header)
        self._saved = dict(cassette.header)
        if not (cassette.replaying and cassette.has_source):
            return episode
        differed = episode.changes or episode.drift or cassette.loose_calls
        header = cassette.recorded_header
        return replace(
            episode,
            replay="healed" if cassette.healed else "adapted" if differed else "exact",
            passed_when_recorded=FAILED not in header if cassette.format > 1 else None,
        )

    def conclude(self, *, passed: bool, test_passed: bool, answer_read: bool = False) -> None:
        """Add to the cassette what only the test's end tells, and put a healed one in place.

        `passed` is about the episode. Nothing is done for one that ended in an error.
        """
        cassette = self.cassette
        if self._saved is None:
            return
        cassette.header.pop(FAILED, None)
        cassette.header |= {} if passed else {FAILED: True}
        cassette.header |= {ANSWER_READ: BY_TEST} if answer_read else {}
        if cassette.header != self._saved:
            cassette.save(even_if_empty=_TIMED_OUT in cassette.header)
        if cassette.heals:
            place_healed(cassette, test_passed=test_passed)

    def _ended_early(self, episode: Episode) -> Episode:
        """Deal with an episode that has ended while its cassette has calls left."""
        cassette = self.cassette
        detail = f"the episode ended with {cassette.unused} of the calls in {cassette.path} unused"
        if cassette.may_go_live:
            cassette.go_live()
            return episode
        if cassette.match == "order":
            return replace(episode, drift=(*episode.drift, detail))
        ending = Ending.SITE_CHANGED if episode.changes else Ending.CASSETTE_MISS
        return replace(episode, ending=ending, detail=detail, verdict=None)

    def on_request(self, number: int, asked: Recording) -> None:
        if not self._grading:
            self._outages.begin(number, _model_asked(asked.url, asked.content))

    def on_no_response(self, number: int, error: BaseException | None) -> None:
        # Only the type is shown, because a client's message can quote a URL with a key in it.
        cancelled = isinstance(error, asyncio.CancelledError)
        how = f" ({type(error).__name__})" if error and not cancelled else ""
        self._outages.fail(number, f"a request got no response{how}", cancelled=cancelled)

    def _provider_failure(self, episode: Episode) -> str:
        """Why the episode's ending is the provider's doing, or an empty string if it is not."""
        outages, ending = self._outages, episode.ending
        if ending is Ending.AGENT_CRASH and (cause := outages.ongoing_failure):
            return f"the provider failed: {cause}. Then {episode.detail}"
        if ending.is_error:
            return ""
        if ending is Ending.TIMEOUT and (
            outages.given_up or _TIMED_OUT not in self.cassette.header
        ):
            return outages.given_up  # Without the mark, a limit on the whole episode ran out.
        unchecked = episode.verdict is None and ending in (Ending.ANSWERED, Ending.DONE)
        succeeded = episode.passed or (unchecked and not outages.ongoing_failure)
        cause = outages.handicap(succeeded=succeeded)
        return cause and f"the provider failed, and the agent went on without its reply: {cause}"

    def _raise_if_given_up(self) -> None:
        if cause := self._outages.given_up:
            raise EpisodeStop(Ending.PROVIDER, cause) from None

    def _before_live_call(self) -> None:
        self._raise_if_given_up()
        if (model := calling_model.get()) is not None and model in self.keyless:
            raise EpisodeStop(Ending.PROVIDER, self.keyless[model], fatal=True)
        self._check_budget(model)

    def _check_budget(self, model: Model | None) -> None:
        self._budget.check()
        if self._budget.limit is not None and isinstance(model, ProviderModel) and model.unpriced:
            raise EpisodeStop(
                Ending.BUDGET,
                f"{setting('max_cost')} cannot be kept, because the price is unknown for "
                f"{model.name}. Give it in dollars per million tokens: "
                f"{model.name},input_price=1,output_price=4",
                fatal=True,
            )

    def _on_exchange(self, exchange: Exchange) -> None:
        """Log a completed call's usage, and tell the outage monitor whether it failed."""
        prices = getattr(self._judge, "prices", None) if self._judge else self._prices
        content = content_from(exchange.request)
        purpose = purpose_of(exchange.url, content)
        usage = usage_of(
            exchange.url, exchange.request, exchange.response, status=exchange.status, prices=prices
        )
        if failure := _failure_in(exchange, purpose, is_reply=usage is not None):
            self._outages.fail(exchange.number, failure)
        else:
            self._outages.answer(exchange.number, _model_asked(exchange.url, content))
        if usage is None:
            return
        if not failure and purpose is not Purpose.EMBEDDING:
            self.decisions += 1
            if not self._grading:
                self.whole_calls.add(exchange)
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
                judge=self._grading,
            )
        )


def _model_asked(url: str, content: object) -> str | None:
    """A name that a model request shares with its retries, or None for any other request."""
    if purpose_of(url, content) is Purpose.OTHER:
        return None
    return model_named(url, content) or url


def _failure_in(exchange: Exchange, purpose: Purpose, *, is_reply: bool) -> str:
    """How a response shows that its server failed, or an empty string if it does not."""
    status, body = exchange.status, exchange.response
    if not is_transient_fault(Response(status, (), body)):
        needs_reply = purpose in (Purpose.GENERATION, Purpose.EMBEDDING)
        if is_reply or not needs_reply or 300 <= status < 400:
            return ""
    fault = fault_of(status, {}, body)
    if fault.kind in ("overflow", "filtered"):  # These are about what the agent asked.
        return ""
    return f"HTTP {status}, {redacted(fault.text, ())}"


@dataclass(frozen=True)
class _Judge:
    """A judge's model, whose calls are logged and go through the episode's cassette."""

    call_log: CallLog
    model: Model
    step: int

    @property
    def name(self) -> str:
        return self.model.name

    async def complete(self, prompt: Prompt, *, tools: Sequence[Tool] = ()) -> Reply:
        with self.call_log.grading(self.step, self.model):
            return await self.model.complete(prompt, tools=tools)

    def complete_sync(self, prompt: Prompt, *, tools: Sequence[Tool] = ()) -> Reply:
        with self.call_log.grading(self.step, self.model):
            return self.model.complete_sync(prompt, tools=tools)
