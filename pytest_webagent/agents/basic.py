"""The shortest useful agent: goal, tree and recent actions in, one action out."""

from pytest_webagent.agents.prompts import prompt
from pytest_webagent.core.agent import actions_in
from pytest_webagent.core.errors import ActionError
from pytest_webagent.core.model import Message, Model, Reply
from pytest_webagent.core.observation import Observation


class BasicAgent:
    """Sends the goal, the tree and its last few actions, and asks for one action."""

    def __init__(self, model: Model, history: int = 5) -> None:
        self.model = model
        self.history = history
        self.done: list[str] = []

    async def act(self, observation: Observation) -> Reply:
        if observation.error and self.done:
            self.done[-1] += f" (failed: {observation.error})"
        recent = "; ".join(self.done[max(len(self.done) - self.history, 0) :]) or "nothing"
        question = f"Page:\n{observation.tree}\nGoal: {observation.goal}\nDone so far: {recent}"
        system = Message("system", prompt("basic").format(action_help=observation.action_help))
        reply = await self.model.complete([system, *_examples(), Message("user", question)])
        try:
            self.done.append("; ".join(map(str, actions_in(reply))))
        except ActionError:
            self.done.append("a reply with no action")
        return reply


def _examples() -> list[Message]:
    """Return the example questions and answers that precede the real question."""
    # Worked turns. A small model follows them better than it follows instructions.
    turns = []
    for example in prompt("basic_examples").split("\n\n"):
        question, answer = example.split("\n=> ")
        turns += [Message("user", question), Message("assistant", answer)]
    return turns
