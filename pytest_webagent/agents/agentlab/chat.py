"""The part of a BrowserGym observation that is not the page: goal, chat, tabs and last action."""

from collections.abc import Sequence
from typing import Any

from pytest_webagent.core.actions import Action
from pytest_webagent.core.environment import Conversing
from pytest_webagent.core.observation import Observation
from pytest_webagent.core.task import Task
from pytest_webagent.models.prompt import data_url


class Chat:
    """An episode's goal, messages and last action, as BrowserGym shows them to an agent.

    Times count steps, not seconds: an agent may put them in a prompt, which must replay.
    """

    def __init__(self, task: Task) -> None:
        self.last_action = ""
        self._task = task
        self._goal: list[dict[str, Any]] = []
        self._chat: list[dict[str, Any]] = []

    def seen(self, observation: Observation, error: str) -> dict[str, Any]:
        """The fields of a BrowserGym observation that do not describe the page."""
        if not self._goal:
            self._start(observation)
        for node in observation.nodes:
            if node.role in ("message", "result") and not node.id:
                self._say("user", node.name)
        tabs = observation.tabs or [(observation.url, observation.title, True)]
        urls, titles, active = zip(*tabs, strict=True)
        return {
            "chat_messages": self._chat,
            "goal": self._goal[0]["text"],
            "goal_object": self._goal,
            "open_pages_urls": urls,
            "open_pages_titles": titles,
            "active_page_index": active.index(True),
            "url": observation.url,
            "last_action": self.last_action,
            "last_action_error": error,
            "elapsed_time": float(observation.step),
        }

    def note(self, actions: Sequence[Action]) -> None:
        """Add the agent's messages to the user to the chat."""
        for action in actions:
            if action.name == "send_msg_to_user":
                self._say("assistant", action.arguments["text"])

    def _start(self, observation: Observation) -> None:
        # It never reads our action help, which is where a task's files and secrets are named.
        notes = "" if isinstance(self._task, Conversing) else observation.action_notes
        self._goal.append({"type": "text", "text": observation.goal + notes})
        self._say("assistant", "What shall I do?")
        self._say("user", observation.goal + notes)
        for image in observation.goal_images:
            url = data_url(image)
            self._goal.append({"type": "image_url", "image_url": {"url": url}})
            self._say("user_image", url)

    def _say(self, role: str, message: str) -> None:
        self._chat.append({"role": role, "timestamp": float(len(self._chat)), "message": message})
