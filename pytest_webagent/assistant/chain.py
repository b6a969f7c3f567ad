"""Goals that follow each other, where one can use the answer of another."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pytest_webagent.assistant.result import Result
from pytest_webagent.assistant.session import Assistant, notify
from pytest_webagent.benchmarks.taskfile import ANSWER, TaskFile
from pytest_webagent.core.errors import InputError, unknown
from pytest_webagent.core.graph import Graph
from pytest_webagent.core.task import Task


@dataclass(frozen=True)
class ChainGoal:
    """One goal of a chain, with the goals that it waits for."""

    task: Task
    """The goal's task, whose id names it in the chain."""
    after: Sequence[str] = ()
    requires: Sequence[str] = ()
    """The goals that must have finished first, or else this one is skipped."""
    on_failure: Literal["continue", "abort"] = "continue"

    @property
    def quotes(self) -> list[str]:
        """The ids of the goals whose answers this goal's text holds."""
        return ANSWER.findall(self.task.goal)


def read_chain(path: str | Path) -> list[ChainGoal]:
    """The goals of a task file, as a chain."""
    file = TaskFile(str(path))
    return [
        ChainGoal(
            replace(file.named[name], id=name),
            after=[each.name for each in earlier if not each.required],
            requires=[each.name for each in earlier if each.required],
        )
        for name, earlier in file.dependencies().items()
    ]


async def follow(
    assistant: Assistant,
    links: Sequence[ChainGoal],
    *,
    time_limit: float | None = None,
    on_start: Callable[[Task], object] | None = None,
    on_result: Callable[[Result], object] | None = None,
) -> list[Result]:
    """Run a chain's goals, and return their results in the order run.

    Bad input is refused first.
    """
    if time_limit is not None and not time_limit > 0:
        raise InputError(f"the time limit must be more than 0 seconds, not {time_limit!r}")
    ordered = _in_order(links)
    for link in ordered:
        assistant.user_browser.admit(link.task)
    results: dict[str, Result] = {}
    started, halt = time.monotonic(), None
    for link in ordered:
        left = time_limit and time_limit - (time.monotonic() - started)
        if left is not None and left <= 0:
            halt = halt or f"the chain used up its {time_limit:g} s"
        obstacle = _obstacle(link, results)
        if why := halt or obstacle:
            blocked = link.task.check is not None and obstacle is not None
            result = await assistant.skip(link.task, why, blocked=blocked)
        else:
            goal = ANSWER.sub(lambda found: results[found[1]].answer or "", link.task.goal)
            await notify(on_start, task := replace(link.task, goal=goal))
            result = await assistant.do(task, left)
        results[link.task.id] = result
        fatal = result.episode is not None and result.episode.fatal
        if fatal or (link.on_failure == "abort" and not result.finished):
            halt = halt or f"the chain was ended, as {link.task.id} did not finish"
        await notify(on_result, result)
    return list(results.values())


def _obstacle(link: ChainGoal, results: dict[str, Result]) -> str | None:
    """Why a goal must be skipped, given the results so far, or None if it can run."""
    for name in (*link.requires, *link.quotes):
        if not results[name].finished:
            return f"it needs {name}, which did not finish"
        if name in link.quotes and results[name].answer is None:
            return f"it needs the answer of {name}, which gave none"
    return None


def _in_order(links: Sequence[ChainGoal]) -> list[ChainGoal]:
    """A chain's goals in the order written, except that each waits for those that it names."""
    named: dict[str, ChainGoal] = {}
    for link in links:
        if not link.task.id or named.setdefault(link.task.id, link) is not link:
            raise InputError(f"each goal of a chain needs an id of its own, not {link.task.id!r}")
    if not named:
        raise InputError("the chain holds no goals")
    waits = {name: [*link.after, *link.requires, *link.quotes] for name, link in named.items()}
    for name, earlier in waits.items():
        for stray in (each for each in earlier if each not in named):
            raise InputError(f"in {name}: {unknown('goal', stray, named)}")
    graph = Graph.of(waits)
    if cycle := graph.cycle():
        raise InputError(f"these goals wait for each other in a cycle: {' -> '.join(cycle[:20])}")
    return [links[node] for node in graph.in_given_order(range(len(links)))]
