"""One task on the desktop: what the agent sees, how it acts, and upstream's score."""

import asyncio
import contextlib
from dataclasses import dataclass, field
from typing import Any, ClassVar
from xml.etree.ElementTree import ParseError

from pytest_webagent.benchmarks.datafile import Config
from pytest_webagent.benchmarks.osworld.inputs import command_for
from pytest_webagent.benchmarks.osworld.machine import Machine
from pytest_webagent.benchmarks.osworld.tree import lines_of
from pytest_webagent.benchmarks.standalone import as_jpeg, view_of
from pytest_webagent.browser.observe.snapshot import PageSnapshot
from pytest_webagent.browser.session import LONGEST_WAIT_MS
from pytest_webagent.core import budget
from pytest_webagent.core.action import Action
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.environment import Environment
from pytest_webagent.core.episode import Episode, Limits, Verdict
from pytest_webagent.core.errors import ActionError, EpisodeStop
from pytest_webagent.core.model import Model
from pytest_webagent.core.observation import Box, Observation
from pytest_webagent.core.task import Task

_NOTE = "\nThis is an Ubuntu desktop. Click a field before you type into it."


@dataclass(frozen=True)
class DesktopTask(Task):
    config: Config = field(kw_only=True, repr=False, hash=False)
    machine: Machine = field(kw_only=True, repr=False)

    default_limits: ClassVar[Limits] = Limits(max_steps=15, actions="osworld")

    def environment(self) -> contextlib.nullcontext[Environment]:
        return contextlib.nullcontext(_Desktop(self))

    async def grade(self, page: Any, episode: Episode, judge: Model | None) -> Verdict:
        score = await self.machine.score(gave_up=episode.ending is Ending.INFEASIBLE)
        if not 0 <= round(score, 6) <= 1:
            raise EpisodeStop(Ending.GRADER, f"the evaluator gave {score}, which is no score")
        passed = round(score, 6) == 1
        reason = "" if passed else f"{self.config['evaluator']['func']} gave {score:g}"
        return Verdict(passed, reason, score, passed, partial_credit=True)


class _Desktop(Environment):
    def __init__(self, task: DesktopTask) -> None:
        self._task, self._machine = task, task.machine
        self._screen = Box(0, 0, 0, 0)
        self._boxes: dict[str, Box] = {}

    async def open(self) -> str:
        await self._machine.begin(self._task.config)
        return self._task.goal

    async def observe(
        self, *, screenshot: bool, max_tokens: int | None, viewport_only: bool
    ) -> PageSnapshot:
        picture, xml = await self._machine.look()
        try:
            jpeg = await asyncio.to_thread(as_jpeg, picture) if screenshot else None
            self._screen = view_of(picture)
            lines = lines_of(xml, self._screen)
        except (OSError, ParseError) as error:
            message = f"the virtual machine's screenshot or tree cannot be read: {error}"
            raise EpisodeStop(Ending.SITE, message) from None
        self._boxes = {line.id: line.box for line in lines if line.id and line.box}
        observation = Observation(
            goal="",
            url="",
            title=lines[0].name,
            nodes=budget.fit(lines, max_tokens),
            screenshot=jpeg,
            action_notes=_NOTE,
        )
        text = "\n".join(filter(None, (line.value or line.name for line in lines[1:])))
        return PageSnapshot(observation, hash((picture, xml)), text)

    async def perform(self, action: Action) -> None:
        if action.name != "noop":
            await self._machine.run(command_for(action, self._boxes, self._screen))
        elif 0 <= (wait_ms := action.arguments["wait_ms"]) <= LONGEST_WAIT_MS:
            await asyncio.sleep(wait_ms / 1000)
        else:
            raise ActionError(f"noop: wait_ms must be from 0 to {LONGEST_WAIT_MS}")

    async def finish(self, downloads: object) -> None:
        await self._machine.rest()
