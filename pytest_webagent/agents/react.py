"""The `react` agent: a chat in which each old page is replaced by the model's summary of it."""

import re
from collections.abc import Sequence
from functools import partial

from pytest_webagent.agents.prompted import (
    ParsedReply,
    PromptedAgent,
    Turn,
    note,
    tabs_of,
    tree_within,
)
from pytest_webagent.agents.prompts import passages
from pytest_webagent.core.actions import Action
from pytest_webagent.core.agent import Decision, actions_in
from pytest_webagent.core.errors import ActionError
from pytest_webagent.core.model import Image, Message, Model, Reply
from pytest_webagent.core.observation import Observation

_LABEL = re.compile(
    r"(?:^[ \t#*]{0,9}|(?<=[.!?] ))(observation summary|summary|thought|action)\*{0,2}:\*{0,2}",
    re.IGNORECASE | re.MULTILINE,
)
_QUOTED = re.compile(r"```(?:\w*\n)?([^`]+)```|`([^`]+)`")
_CALL = re.compile(
    r"(?P<name>click|hover|type|press|scroll|goto|tab_focus|stop)[ \t]*\[(?P<rest>.*)\]"
    r"|(?P<bare>new_tab|close_tab|go_back|go_forward|stop)",
    re.DOTALL | re.IGNORECASE,
)
_NEXT_ARGUMENT = re.compile(r"\][ \t]{0,9}\[")
_ENTER_FLAG = re.compile(r"\][ \t]{0,9}\[(?:press_enter_after=)?([01])\Z")
_KEYS = {"ctrl": "Control", "cmd": "Meta", "esc": "Escape", "return": "Enter", "enter": "Enter"}
_USUAL_HEIGHT = 720


class ReactAgent(PromptedAgent):
    """A chat of summaries, thoughts and actions. Only the newest page is sent in full."""

    def __init__(
        self,
        model: Model,
        max_prompt_tokens: int = 16_000,
        max_retry: int = 3,
        use_examples: bool = True,
        extra_instructions: str = "",
    ) -> None:
        super().__init__(model, max_prompt_tokens, max_retry)
        self._use_examples, self._extra_instructions = use_examples, extra_instructions
        self._enter: tuple[Action, ...] = ()

    async def act(self, observation: Observation) -> Decision:
        enter, self._enter = self._enter, ()
        if enter and not observation.error:
            return Decision(enter, "Enter, which goes with the typing before it")
        self.history.see(observation)
        page = partial(tree_within, observation.nodes)
        actions, notes = await self.ask(
            observation, partial(self._prompt, observation), page, partial(_read, observation)
        )
        self.history.add(observation, actions, notes)
        if (
            not observation.allowed_actions.several
        ):  # Then `type` takes two steps, and one model call.
            actions, self._enter = actions[:1], actions[1:]
        return Decision(actions, notes.get("thought", ""))

    def _prompt(self, observation: Observation, turns: Sequence[Turn], page: str) -> list[Message]:
        """Build the chat: rules, examples, a summary of each earlier turn, and the current page."""
        words = passages("react")
        rules = [words["role"], observation.action_help, words["form"], self._extra_instructions]
        messages = [Message("system", rules, cache=True)]
        if self._use_examples and {"click", "fill"} <= set(observation.allowed_actions.names):
            for number in "12":
                messages.append(Message("user", words[f"question {number}"]))
                messages.append(Message("assistant", words[f"answer {number}"]))
        # The goal opens the chat, whichever turns have gone, and stands again beside the page.
        opening: list[str | Image] = self.goal_of(observation)
        for turn in turns:
            messages.append(Message("user", [*opening, f"URL: {turn.url}\n{words['old page']}"]))
            notes = {name: turn.notes.get(name, "") for name in ("summary", "thought")}
            messages.append(
                Message("assistant", words["reply"].format(action=turn.actions, **notes))
            )
            opening = [f"That failed: {turn.error}"] if turn.error else []
        if turns:
            opening.append(f"Goal: {observation.goal}")
        elif observation.error:
            opening.append(f"Your last action failed: {note(observation.error)}")
        tabs = tabs_of(observation) if len(observation.tabs) > 1 else ""
        return [*messages, Message("user", [*opening, tabs, f"Page:\n{page}"])]


def _read(observation: Observation, reply: Reply) -> ParsedReply:
    """Parse a reply into its actions and its labelled summary and thought."""
    text = reply.text.rpartition("</think>")[2].partition("<think>")[0]
    notes: dict[str, str] = {}
    labels = list(_LABEL.finditer(text))
    for label, following in zip(labels, [*labels[1:], None], strict=False):
        name = label[1].lower().removeprefix("observation ")
        if name == "action":  # The rest is the action's: its text may hold a label.
            notes[name] = text[label.end() :].strip()
            break
        notes.setdefault(name, text[label.end() : following and following.start()].strip())
    for candidate in _candidates(notes.pop("action", None), text):
        if actions := read_brackets(candidate, observation):
            observation.allowed_actions.admit(actions[:1])
            return actions, notes
    actions = actions_in(reply)
    observation.allowed_actions.admit(actions)
    return actions, notes


def _candidates(labelled: str | None, text: str) -> list[str]:
    """Return the parts of a reply that may be its action: after the label, or at the end."""
    if labelled is not None:
        quoted = _QUOTED.match(labelled)
        first = quoted[1] or quoted[2] if quoted else labelled.partition("\n")[0]
        return [first.rstrip(" ."), labelled.strip("`")]
    spans = [fenced or ticked for fenced, ticked in _QUOTED.findall(text)]
    last_line = text.strip().rpartition("\n")[2]
    return [*(spans[-1:] if text.rstrip(" .\n").endswith("`") else ()), last_line]


def read_brackets(text: str, observation: Observation) -> tuple[Action, ...] | None:
    """Parse an action in WebArena's syntax, such as `click [12]`. None if `text` is not one."""
    if not (call := _CALL.fullmatch(text.strip())):
        return None
    name, rest = (call["name"] or call["bare"]).lower(), call["rest"] or ""
    match name:
        case "type":
            return _typing(rest, observation)
        case "stop" if rest.strip().upper() == "N/A":
            return (Action("report_infeasible", "N/A"),)
        case "stop":
            return (Action("send_msg_to_user", rest),)
        case "press":
            keys = "+".join(_KEYS.get(key.lower(), key) for key in rest.split("+"))
            return (Action("keyboard_press", keys),)
        case "scroll":
            sign = {"down": 1, "up": -1}.get(rest.lower().removeprefix("direction="))
            if sign is None:
                raise ActionError("write scroll [down] or scroll [up]")
            view = observation.nodes[0].box if observation.nodes else None
            return (Action("scroll", 0, sign * round(view.height if view else _USUAL_HEIGHT)),)
        case "close_tab":
            return (Action("tab_close"),)
        case "click" | "hover":  # A model often repeats the element's name after its id.
            return (Action(name, rest.partition("]")[0].strip()),)
    return (Action(name, rest.strip()) if call["name"] else Action(name),)


def _typing(arguments: str, observation: Observation) -> tuple[Action, ...]:
    """Parse WebArena's `type [id] [text]` as a `fill`, then Enter unless `[0]` follows."""
    bid, *rest = _NEXT_ARGUMENT.split(arguments, maxsplit=1)
    if not rest:
        raise ActionError("write type [id] [text], with [0] after it to leave out Enter")
    flag = _ENTER_FLAG.search(rest[0])
    fill = Action("fill", bid.strip(), rest[0][: flag.start()] if flag else rest[0])
    if flag and flag[1] == "0":
        return (fill,)
    enters = (Action("keyboard_press", "Enter"), Action("press", bid.strip(), "Enter"))
    return (fill, *[each for each in enters if each.name in observation.allowed_actions.names][:1])
