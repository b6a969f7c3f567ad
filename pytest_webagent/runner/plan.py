"""All that decides an episode, but for the page that it runs on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_webagent.core.agent import Driving
from pytest_webagent.core.episode import Limits, Step
from pytest_webagent.core.hooks import Guard, Instrument
from pytest_webagent.core.model import Model
from pytest_webagent.core.task import Task
from pytest_webagent.runner.call_log import CallLog

if TYPE_CHECKING:
    from pytest_webagent.memory import Memory


@dataclass(frozen=True, kw_only=True)
class Plan:
    """An episode's task, agent, limits, model calls, guards and recorders: all but its page."""

    task: Task
    make_agent: Callable[[], object]
    agent_is_async: bool
    limits: Limits
    driving: Driving = None
    """With "cdp", the page must come from `debuggable_page`."""
    scripted: bool = False
    """Whether the agent follows known solutions, so that no cassette needs its steps."""
    call_log: CallLog | None = None
    judge: Model | None = None
    screenshots: bool = True
    dismiss_cookie_banners: bool = False
    instruments: Sequence[Instrument] = ()
    guards: Sequence[Guard] = ()
    on_step: Callable[[Step], object] | None = None
    """Gets each step once its actions have been tried. It may be a coroutine function."""
    downloads: Path | None = None
    briefing: str = ""
    """Text that the agent reads after the goal, and that records and the memory leave out."""
    memory: "Memory | None" = None
    give_notes: bool = True
    """Whether the agent is told what the memory holds. If not, the memory is only written."""
    lesson_model: Model | None = None

    @property
    def context_options(self) -> dict[str, Any]:
        options = self.task.context_options
        for instrument in self.instruments:
            options |= instrument.context_options()
        return options
