"""Get a usable reply to a model call: every retry, and every way to give up.

Nothing is remembered from one call to the next. What is sent depends only on the call and on the
responses that a cassette stores, so each episode's cassette replays alone, in any order.
"""

import asyncio
import json
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pytest_webagent.core.clock import off_the_clock
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop
from pytest_webagent.core.model import Message, Reply, Usage
from pytest_webagent.core.truncation import CHARACTERS_PER_TOKEN
from pytest_webagent.models.apis import chat, messages, responses
from pytest_webagent.models.apis.call import Call
from pytest_webagent.models.connection import Connection
from pytest_webagent.models.faults import ProviderError, adapted, fault_inside, redacted
from pytest_webagent.models.prompt import images_of, parts_of
from pytest_webagent.models.providers import Provider
from pytest_webagent.models.settings import ModelSettings
from pytest_webagent.models.shrink import shrink, size_of
from pytest_webagent.models.usage import usage_of

_APIS = {"messages": messages, "chat": chat, "responses": responses}
_EMPTY_RETRIES = 2
_SHRINK_STEPS = (0.8, 0.6, 0.5, 0.5, 0.5, 0.5)
_LONGEST_WAIT = 120.0
_JITTER = random.Random()  # Its own, so that an agent's seeded draws are not disturbed.
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning")
_ASKED_FOR_REASONING = (
    "refused a prompt that asks for its reasoning in the reply. Take that out of the prompt, as "
    "the agent generic does with use_thinking=false"
)
_STILL_THINKS = (
    "thought in spite of reasoning=off. Remove that setting, and turn thinking off in the server"
)
_WAS_EMPTY = "Your last reply was empty. Answer now."
_WAS_CUT = "Your last reply ran out of tokens before it gave an answer. Think less, and answer now."


class ModelStop(EpisodeStop):
    """Ends an episode whose model call gave no reply. `usage` is what the attempts used."""

    usage = Usage()


@dataclass
class RetriedCall:
    """One model call, sent again and adapted until it gets a usable reply or must be given up."""

    name: str
    provider: Provider
    settings: ModelSettings
    connection: Connection
    offline: bool
    on_adapted: Callable[[str], None]
    call: Call
    spent: Usage = Usage()  # noqa: RUF009  (It is frozen.)
    thought: bool = False
    """Whether the last reply had reasoning, even if its text was withheld."""

    async def reply(self) -> Reply:
        """The model's reply, asked for again if it is empty. Raises ModelStop."""
        self._fit_context_length()
        for _ in range(1 + _EMPTY_RETRIES):
            reply = await self._accepted()
            if reply.stop_reason == "refusal":
                extraction = reply.text.startswith("reasoning_extraction")
                problem = _ASKED_FOR_REASONING if extraction else "refused"
                raise self._stop(Ending.REFUSED, problem, reply.text)
            # Some compatible servers take the setting and do nothing with it.
            if self.call.reasoning == "off" and self.call.api == "chat" and reply.reasoning.strip():
                raise self._stop(Ending.PROVIDER, _STILL_THINKS, fatal=True)
            if reply.tool_calls and reply.stop_reason == "end":
                reply = replace(reply, stop_reason="tool_calls")
            if reply.text.strip() or reply.tool_calls:
                return replace(reply, usage=self.spent)
            cut = reply.stop_reason == "length"
            self._tell(_WAS_CUT if cut else _WAS_EMPTY)
        problem = f"gave {1 + _EMPTY_RETRIES} empty replies"
        if cut:
            advice = "Raise max_tokens, or lower reasoning"
            raise self._stop(Ending.PROVIDER, f"{problem}: it used its tokens to think. {advice}")
        if self.thought:
            raise self._stop(Ending.PROVIDER, f"{problem}: it thought, and then said nothing")
        raise self._stop(Ending.UNPARSABLE, problem)

    def _fit_context_length(self) -> None:
        if (length := self.settings.context_length) is None:
            return
        room = (length - (self.call.max_tokens or 0)) * CHARACTERS_PER_TOKEN
        room -= len(json.dumps(_plain([vars(tool) for tool in self.call.tools] or "")))
        self.call = replace(self.call, messages=shrink(self.call.messages, room))
        if size_of(self.call.messages) > room:
            problem = f"cannot fit the prompt into context_length={length}"
            raise self._stop(Ending.CONTEXT_OVERFLOW, problem)

    def _tell(self, feedback: str) -> None:
        """Add feedback to the last user message: many chat templates refuse two in a row."""
        *earlier, last = self.call.messages
        if last.role == "user":
            told = [replace(last, content=[*parts_of(last), feedback])]
        else:
            told = [last, Message("user", feedback)]
        self.call = replace(self.call, messages=(*earlier, *told))

    async def _accepted(self) -> Reply:
        """Send the call, changing it until the endpoint takes it."""
        shrink_steps = iter(_SHRINK_STEPS)
        rejected = []
        while True:
            outcome = await self._delivered()
            if isinstance(outcome, Reply):
                return outcome
            rejected.append(self.call)
            change = ""
            if outcome.kind == "overflow":
                size = int(size_of(self.call.messages) * next(shrink_steps, 1))
                self.call = replace(self.call, messages=shrink(self.call.messages, size))
            elif outcome.kind in ("rejected", "no_model") and len(rejected) < 20:
                self.call, change = adapted(self.call, outcome) or (self.call, "")
            if self._body(self.call) in map(self._body, rejected):
                raise self._give_up(outcome)
            if change:
                self.on_adapted(change)

    async def _delivered(self) -> Reply | ProviderError:
        """Send the call as it is, retrying after transient faults."""
        attempt = 0
        while True:
            try:
                return await self._exchange()
            except ProviderError as fault:
                if fault.kind != "transient" or attempt == self.settings.retries:
                    return fault
                wait = fault.retry_after
            if wait is None:
                wait = 2**attempt * _JITTER.uniform(0.5, 1)
            if not self.offline:
                with off_the_clock():
                    await pause(min(wait, _LONGEST_WAIT))
            attempt += 1

    @property
    def _api(self) -> Any:
        return _APIS[self.call.api]

    def _body(self, call: Call) -> dict[str, Any]:
        return {key: _plain(x) for key, x in self._api.body(call).items() if x is not None}

    async def _exchange(self) -> Reply:
        """Send the call once, add up its usage and read its reply. Raises ProviderError."""
        response = await self.connection.post(self._api.PATH, self._body(self.call))
        with off_the_clock():  # The first use loads the price list.
            usage = usage_of(
                str(response.request.url),
                response.request.content,
                response.content,
                prices=self.settings.prices,
                price_list=self.provider.price_list,
            )
        self.spent += usage or Usage()
        try:
            data = json.loads(response.content)
            if fault := fault_inside(data):
                raise fault
            if not {"choices", "output", "content", "usage", "id"} & set(data):
                raise ValueError
            reply: Reply = self._api.read(data)
            parts = data.get("content") or data.get("output") or ()
            self.thought = bool(reply.reasoning) or any(p["type"] in _THOUGHTS for p in parts)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            # Not the model's doing, so it must not be scored as an empty reply.
            raise ProviderError(
                502, f"the response is not a model's reply: {response.text}"
            ) from None
        if usage is None:
            self.spent += Usage(cost=None)
        calls = [replace(c, id=c.id or f"call_{n}") for n, c in enumerate(reply.tool_calls)]
        return replace(reply, tool_calls=tuple(calls))

    def _give_up(self, fault: ProviderError) -> ModelStop:
        """The stop that ends the episode after a fault that no retry or change has mended."""
        if fault.refuses_images and any(map(images_of, self.call.messages)):
            problem = "takes no images. Choose another model, or an agent that sends none"
            return self._stop(Ending.PROVIDER, problem, fault.text, fatal=True)
        if fault.refuses_chat and self.call.api == "chat":
            problem = (
                "does not take this request in Chat Completions. Add the setting api=responses"
            )
            return self._stop(Ending.PROVIDER, problem, fault.text, fatal=True)
        if fault.refuses_tools and self.call.tools:
            return self._stop(Ending.PROVIDER, "takes no tools", fault.text, fatal=True)
        if fault.kind == "overflow":
            problem = "cannot take the prompt, even shrunk"
            return self._stop(Ending.CONTEXT_OVERFLOW, problem, fault.text)
        if fault.kind == "filtered":
            return self._stop(Ending.REFUSED, "refused", fault.text)
        if refused := fault.refused_setting(self.settings.in_name()):
            problem = f"does not take {refused}. Change or remove that setting"
            return self._stop(Ending.PROVIDER, problem, fault.text, fatal=True)
        problem = {
            "transient": f"failed after {self.settings.retries} retries",
            "denied": f"denied access. {self._about_key()}",
            "quota": "has no quota or credit left",
            "no_model": f"was not found at {self.connection.address}. Check the name and the URL",
            "rejected": "rejected the request",
        }[fault.kind]
        fatal = fault.kind != "transient" and (fault.kind != "rejected" or fault.refuses_form)
        said = f"HTTP {fault.status}, {fault.text}" if fault.status else fault.text
        return self._stop(Ending.PROVIDER, problem, said, fatal=fatal)

    def _about_key(self) -> str:
        access = self.connection.access
        if access.variable:
            return f"Check {access.variable}"
        if access.entra_token or access.aws_credentials:
            return "Check the credentials and their role"
        return "No key was sent: name the variable that holds one with the setting key_env=NAME"

    def _stop(
        self, ending: Ending, problem: str, said: str = "", *, fatal: bool = False
    ) -> ModelStop:
        quoted = f" ({redacted(said, self.connection.secrets)})" if said else ""
        stop = ModelStop(ending, f"{self.name} {problem}{quoted}", fatal=fatal)
        stop.usage = self.spent
        return stop


async def pause(seconds: float) -> None:
    await asyncio.sleep(seconds)


def _plain(value: Any) -> Any:
    """A value in JSON's own types, without the half surrogate pairs that a page can hold."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
