"""The `human` agent, which asks a person at the terminal for each action."""

import sys
import tempfile

from pytest_webagent.agents.prompted import tabs_of
from pytest_webagent.core.actions import Action
from pytest_webagent.core.agent import actions_in
from pytest_webagent.core.clock import off_the_clock
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import ActionError, EpisodeStop, InputError
from pytest_webagent.core.observation import Observation
from pytest_webagent.core.text import printable

_COMMANDS = "Type an action such as click('12'), or: help, html, screenshot, quit"


class HumanAgent:
    """Shows each observation and takes your actions from the terminal. Needs pytest's -s."""

    needs_screenshot = True

    @classmethod
    def check_settings(cls, model: object) -> None:
        if sys.stdin is None or not sys.stdin.readable():
            raise InputError("the agent human reads the terminal, which pytest captures: add -s")

    def act(self, observation: Observation) -> tuple[Action, ...]:
        with off_the_clock():
            _show(f"\nStep {observation.step}. Goal: {observation.goal}")
            for image in observation.goal_images:
                _show(f"A picture of the goal: {_saved(image.data)}")
            if len(observation.tabs) > 1:
                _show(tabs_of(observation))
            _show(observation.tree)
            if observation.error:
                _show(f"Your last action failed: {observation.error}")
            _show(_COMMANDS)
            while True:
                try:
                    if actions := _run_command(_read(), observation):
                        return actions
                except ActionError as error:
                    _show(str(error))


def _run_command(line: str, observation: Observation) -> tuple[Action, ...]:
    """Carry out a line that the person typed. Return its actions, or none for a command."""
    match line.lower():
        case "":
            pass
        case "help" | "?":
            _show(observation.action_help)
        case "html":
            _show(observation.html)
        case "screenshot":
            _show(_saved(observation.screenshot) if observation.screenshot else "There is none.")
        case "quit":
            raise EpisodeStop(Ending.CANCELLED, "you stopped the run", fatal=True)
        case _:
            actions = actions_in(line)
            observation.allowed_actions.admit(actions)
            return actions
    return ()


def _read() -> str:
    try:
        return input("> ").strip()
    except (EOFError, OSError):
        message = "the agent human has no more input. It needs a terminal, with -s and without -n"
        raise EpisodeStop(Ending.CANCELLED, message, fatal=True) from None


def _show(text: str) -> None:
    print(printable(text), flush=True)


def _saved(image: bytes) -> str:
    """Write an image to a temporary file, and return the file's path."""
    suffix = ".png" if image.startswith(b"\x89PNG") else ".jpg"
    with tempfile.NamedTemporaryFile(prefix="webagent-", suffix=suffix, delete=False) as file:
        file.write(image)
    return file.name
