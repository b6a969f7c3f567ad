"""The protocol that an agent follows, and how what it returns becomes actions."""

import json
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from pytest_webagent.core.actions import Action
from pytest_webagent.core.environment import Environment
from pytest_webagent.core.episode import Limits
from pytest_webagent.core.errors import ActionError
from pytest_webagent.core.model import Reply, ToolCall
from pytest_webagent.core.observation import Observation
from pytest_webagent.core.parsing import MAX_REPLY_CHARACTERS, parse_actions
from pytest_webagent.core.task import Task

Actions = str | Action | ToolCall | Reply | Sequence[str | Action | ToolCall]
Driving = Literal["page", "cdp"] | None
"""What an agent with `async def run(self, task, page)` drives. None for an agent with `act`."""


@dataclass(frozen=True)
class Decision:
    """Actions with the thought behind them, which goes into the trace."""

    actions: Actions
    thought: str = ""


class Agent(Protocol):
    """An agent chooses actions from observations. A new one is made for each episode.

    `act` may be a plain function or a coroutine. Optional attributes are `needs_screenshot` (read
    before each observation) and `limits`, a dict with any of `max_steps`, `actions` and
    `multi_action`.
    """

    def act(self, observation: Observation) -> Actions | Decision | Awaitable[Actions | Decision]:
        """Choose what to do next."""


@runtime_checkable
class Embedded(Protocol):
    """An agent of another framework, which reads the page in its own way."""

    def embed(self, task: Task, limits: Limits, environment: Environment) -> None:
        """Give the agent its task and environment, on the episode's loop before the first step."""

    def release(self) -> None:
        """Tell the agent that the episode is over, without blocking. `act` may still be running."""


def actions_in(answer: object) -> tuple[Action, ...]:
    """Return the actions in whatever an agent's `act` returned, or raise ActionError."""
    match answer:
        case Decision():
            return actions_in(answer.actions)
        case Action():
            return (answer,)
        case str():
            return parse_actions(answer)
        case Reply(stop_reason="length"):
            return _actions_in_cut_reply(answer)
        case Reply():
            return actions_in(answer.tool_calls or answer.text)
        case ToolCall():
            return (Action(answer.name, **arguments_of(answer)),)
        case list() | tuple() if answer and not any(isinstance(a, list | tuple) for a in answer):
            return tuple(action for item in answer for action in actions_in(item))
    kind = "nothing" if answer is None else f"a value of type {type(answer).__name__}"
    raise ActionError(f"the agent returned {kind}, which is not an action")


def text_of(answer: object) -> str:
    """Return whatever an agent's `act` returned as text, for the trace."""
    match answer:
        case Decision():
            return text_of(answer.actions)
        case Reply():
            return "\n".join(filter(None, [answer.text, text_of(answer.tool_calls)]))
        case ToolCall():
            return f"{answer.name} {json.dumps(answer.arguments, default=str)}"
        case list() | tuple():
            return "\n".join(text_of(a) for a in answer if not isinstance(a, list | tuple))
        case str() | Action() | int() | float():
            return str(answer)[:MAX_REPLY_CHARACTERS]
    return "" if answer is None else f"<{type(answer).__name__}>"


def thought_of(answer: object) -> str:
    """Return the reasoning that came with an agent's answer, or an empty text."""
    if isinstance(answer, Decision):
        return str(answer.thought or "") or thought_of(answer.actions)
    return answer.reasoning if isinstance(answer, Reply) else ""


def _actions_in_cut_reply(reply: Reply) -> tuple[Action, ...]:
    """Return the actions in a reply that hit the token limit, or raise an error that says so."""
    try:
        return actions_in(reply.tool_calls or reply.text)
    except ActionError:
        raise ActionError(
            "the reply was cut at the token limit before its action was complete. Be brief"
        ) from None


def arguments_of(call: ToolCall) -> dict[str, object]:
    """Return a tool call's arguments as a dict, parsing them first if they are JSON text."""
    arguments: object = call.arguments
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments or "{}")
        except (ValueError, RecursionError):
            arguments = None
    if not hasattr(arguments, "items"):
        raise ActionError(f"{call.name}: the arguments are not a JSON object")
    return {str(key): value for key, value in arguments.items()}
