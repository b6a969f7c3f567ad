"""The `reference` agent, which picks a page's scripted solution and runs it step by step."""

import re
from collections.abc import Sequence
from typing import ClassVar

from pytest_webagent.agents.reference import flights
from pytest_webagent.agents.reference.solutions import SOLUTIONS
from pytest_webagent.agents.reference.view import Solution, Steps, UnexpectedPage, View
from pytest_webagent.core.actions import Action
from pytest_webagent.core.errors import InputError, setting
from pytest_webagent.core.observation import Observation

_TASK_URL = re.compile(r"[^?#]*/miniwob/([\w-]+)\.html(?:[?#].*)?")
_FLIGHT_URL = re.compile(r"[^?#]*/flight/([\w-]+)/wrapper\.html")


class ReferenceAgent:
    """Solves MiniWoB and FlightWoB from what any agent is shown. Its score is not a model's."""

    limits: ClassVar = {"max_steps": 50, "actions": "all", "multi_action": True}
    scripted = True
    needs_screenshot = False

    def __init__(self) -> None:
        self._running: tuple[View, Steps] | None = None

    async def act(self, observation: Observation) -> Action | Sequence[Action]:
        if self._running is None:
            view = View(observation)
            self._running = view, _solution_for(observation.url)(view)
        view, steps = self._running
        view.observation = observation
        if observation.error:
            return Action("report_infeasible", f"a step failed: {observation.error}")
        try:
            actions = next(steps)
            while not actions:
                actions = next(steps)
        except StopIteration:
            return Action("report_infeasible", "the solution is over, and the task is not")
        except UnexpectedPage as reason:
            return Action("report_infeasible", str(reason))
        except (ArithmeticError, LookupError, ValueError) as error:
            return Action("report_infeasible", f"the page is not as expected: {error!r}")
        self.needs_screenshot = view.wants_pixels
        return actions


def _solution_for(url: str) -> Solution:
    for pattern, solutions in ((_TASK_URL, SOLUTIONS), (_FLIGHT_URL, flights.SOLUTIONS)):
        if (found := pattern.fullmatch(url)) and found[1] in solutions:
            return solutions[found[1]]
    raise InputError(
        f"the reference agent only knows MiniWoB and FlightWoB, and {url} is a task of neither. "
        f"Name an agent with {setting('agent')} or a model with {setting('model')}"
    )
