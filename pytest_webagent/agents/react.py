"""A chat in which each old page is replaced by the model's own summary of it."""

import re
from collections.abc import Sequence
from functools import partial

from pytest_webagent.agents.brackets import read_brackets
from pytest_webagent.agents.fitting import tree_within
from pytest_webagent.agents.history import Turn, note
from pytest_webagent.agents.notes import Reading
from pytest_webagent.agents.prompted import PromptedAgent, tabs_of
from pytest_webagent.agents.prompts import passages
from pytest_webagent.core.action import Action
from pytest_webagent.core.agent import Decision, actions_in
from pytest_webagent.core.model import Image, Message, Model, Reply
from pytest_webagent.core.observation import Observation

_LABEL = re.compile(
    r"(?:^[ \t#*]{0,9}|(?<=[.!?] ))(observation summary|summary|thought|action)\*{0,2}:\*{0,2}",
    re.IGNORECASE | re.MULTILINE,
)
_QUOTED = re.compile(r"```(?:\w*\n)?([^`]+)```|`([^`]+)`")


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


def _read(observation: Observation, reply: Reply) -> Reading:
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
    """Where an action in brackets may stand: after its label, or else at the end of the reply."""
    if labelled is not None:
        quoted = _QUOTED.match(labelled)
        first = quoted[1] or quoted[2] if quoted else labelled.partition("\n")[0]
        return [first.rstrip(" ."), labelled.strip("`")]
    spans = [fenced or ticked for fenced, ticked in _QUOTED.findall(text)]
    last_line = text.strip().rpartition("\n")[2]
    return [*(spans[-1:] if text.rstrip(" .\n").endswith("`") else ()), last_line]
