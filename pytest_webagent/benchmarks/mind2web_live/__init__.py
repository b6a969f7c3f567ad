"""Mind2Web-Live: tasks on live sites, scored by the key nodes that the agent passes through."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from pytest_webagent.benchmarks.datafile import Config
from pytest_webagent.benchmarks.grading.evidence import Evidence, NeedsLiveSite
from pytest_webagent.benchmarks.grading.judge import Judge
from pytest_webagent.benchmarks.mind2web_live.key_nodes import (
    ElementWatcher,
    Event,
    KeyNode,
    PageWatcher,
    without_failures,
)
from pytest_webagent.benchmarks.openweb.benchmark import Entry, OpenWebBenchmark
from pytest_webagent.benchmarks.openweb.rows import Row
from pytest_webagent.core.episode import Episode, Limits, Verdict
from pytest_webagent.core.hooks import Guard
from pytest_webagent.core.model import Model
from pytest_webagent.core.task import Task

_FEWEST_STEPS, _MOST_STEPS, _STEPS_PER_REFERENCE_STEP = 10, 26, 1.5


@dataclass(frozen=True, kw_only=True)
class KeyNodeTask(Task):
    """A Mind2Web-Live task, scored by how many of its key nodes the agent reaches."""

    config: Config = field(repr=False, hash=False)

    @property
    def default_limits(self) -> Limits:  # type: ignore[override]
        """Limits that grow with the reference solution. Unlike `max_steps`, an option wins."""
        steps = max(_FEWEST_STEPS, int(_STEPS_PER_REFERENCE_STEP * self.config["length"]))
        return Limits(min(steps, _MOST_STEPS), "bid,nav,tab", multi_action=False)

    @property
    def key_nodes(self) -> int:
        return len(self.config["nodes"])

    @cached_property
    def _histories(self) -> WeakKeyDictionary[Any, list[Event]]:
        """The events of each running episode, by browser context: episodes can share a task."""
        return WeakKeyDictionary()

    def guards(self) -> Sequence[Guard]:
        nodes = _nodes(self.config)
        return [(ElementWatcher if _watched(nodes) else PageWatcher)(nodes, self._histories)]

    async def grade(self, page: Any, episode: Episode, judge: Model | None) -> Verdict:
        ending, answer = episode.ending.value, episode.answer
        evidence = Evidence(self.config, {}, ending, answer, episode.url, episode.detail)
        watched = sorted(_watched(_nodes(self.config)))
        evidence.readings = {"trail": self._histories.pop(page.context), "watched": watched}
        return await evidence.attach_to(self.score(evidence, judge))

    @classmethod
    async def score(cls, evidence: Evidence, judge: Model | None) -> Verdict:
        nodes, asking = _nodes(evidence.config), Judge(judge, evidence.rulings)
        if not _watched(nodes) <= set(evidence.readings["watched"]):
            raise NeedsLiveSite
        last = Event(url=evidence.url, answer=evidence.answer or "")
        tried = [*evidence.readings["trail"], last]
        happened = without_failures(tried)
        scores = [await node.score(tried, asking) for node in nodes]
        missed = [str(node) for node in nodes if await node.score(happened, asking) < 1]
        reason = f"{len(nodes) - len(missed)} of {len(nodes)} key nodes were reached"
        reason += f". Missed: {'; '.join(missed)}" if missed else ""
        reward = math.fsum(scores) / len(scores)
        return Verdict(not missed, reason, reward, min(scores) == 1, partial_credit=True)


class Mind2WebLive(OpenWebBenchmark):
    """542 tasks on live sites, scored by the pages, elements and values on the agent's way."""

    name = "mind2web-live"
    task_type = KeyNodeTask
    repository = "iMeanAI/Mind2Web-Live"
    files = {  # noqa: RUF012
        "test": "mind2web-live_test_20241024.json",
        "train": "mind2web-live_train_20240528.json",
    }
    id_column = "index"

    def _config(self, row: Row) -> Config:
        goal = row.required("task")
        length = row.required("reference_task_length").strip().removesuffix(".0")
        if not length.isdecimal() or len(length) > 4:
            raise ValueError("reference_task_length must be a number of steps")
        if not isinstance(listed := row.get("evaluation"), list) or not listed:
            raise ValueError("evaluation must be a list of key nodes")
        nodes = [asdict(KeyNode.of(Row(node))) for node in listed]
        return {"goal": goal, "length": int(length), "nodes": nodes}

    def _task(self, entry: Entry) -> KeyNodeTask:
        config, size = entry.config, (1080, 720)
        return KeyNodeTask(
            config["goal"], self._start_url, config=config, viewport=size, locale="en-US"
        )


def _nodes(config: Config) -> list[KeyNode]:
    return [KeyNode(**node) for node in config["nodes"]]


def _watched(nodes: Sequence[KeyNode]) -> set[str]:
    """Return the paths of the elements that key nodes ask about. An empty path means any."""
    return {node.path or "" for node in nodes if node.subject.startswith("element")}
