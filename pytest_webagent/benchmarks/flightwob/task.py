"""One flight search, opened in upstream's wrapper page and rewarded by it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any, Self

from pytest_webagent.benchmarks.flightwob.instances import Instance, instances
from pytest_webagent.benchmarks.miniwob import pages
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode, Limits, Verdict
from pytest_webagent.core.errors import EpisodeStop
from pytest_webagent.core.model import Model
from pytest_webagent.core.task import Task

_START = files(__package__).joinpath("start.js").read_text(encoding="utf-8")
_VIEWPORT = {"width": 375, "height": 667}
_CONTEXT = {"viewport": _VIEWPORT, "locale": "en-US", "timezone_id": "UTC"}
# Only start.js sets `core.episode`, so it tells the started page from a reloaded one.
_STATE = """() => window.core?.episode && { ...core.episode, done: WOB_DONE_GLOBAL,
    reward: WOB_RAW_REWARD_GLOBAL, request: core.currentQuestion.request }"""


@dataclass(frozen=True)
class FlightTask(Task):
    """One search on an airline's form. `goal` is empty, as the page words it when it opens."""

    instance: Instance | None = field(default=None, repr=False, hash=False, kw_only=True)
    """None on a site that draws its goal from the seed."""

    default_limits = Limits(max_steps=30, actions="miniwob_all", multi_action=False)
    virtual_clock = True

    @classmethod
    def of(cls, name: str, seed: int | None) -> Self:
        url = f"{pages.ORIGIN}/flight/{name.partition('/')[0]}/wrapper.html"
        task_id, instance = f"flightwob/{name}", instances().get(name)
        return cls("", url, id=task_id, seed=seed, context_args=_CONTEXT, instance=instance)

    async def open(self, page: Any) -> str:
        await pages.load(page, self.url, _VIEWPORT)
        question = self.instance.question if self.instance else None
        if goal := await page.evaluate(_START, {"question": question, "seed": self.seed}):
            return str(goal)
        raise EpisodeStop(Ending.SITE, f"the form in {self.url} did not load")

    async def poll(self, page: Any) -> Ending | None:
        if (state := await self._state(page)) is None:
            return Ending.LEFT_TASK
        if not state["done"]:
            return None
        return Ending.DONE if state["submitted"] else Ending.LEFT_TASK

    async def grade(self, page: Any, episode: Episode, judge: Model | None) -> Verdict:
        state = await self._state(page)
        if not (state and state["submitted"]):
            reward = float(state["reward"]) if state else 0.0
            return Verdict(False, "the form was not submitted", reward, upstream_passed=False)
        accepted = {name: [value] for name, value in state["request"].items()}
        mended = self.instance.accepted if self.instance else {}
        return verdict_for(state["submitted"], {**accepted, **mended}, state["reward"])

    async def _state(self, page: Any) -> dict[str, Any] | None:
        """Return the wrapper's record of the episode, or None if it was left or reloaded."""
        state: dict[str, Any] | None = await pages.evaluate_at(page, self.url, _STATE)
        return state


def verdict_for(
    submitted: Sequence[Sequence[str]], accepted: Mapping[str, Sequence[str]], reward: float
) -> Verdict:
    """Return both verdicts for a form's names and values, and the reward that the page gave it.

    A ticked box sends its name twice. The page reads only the last value, which is always "false".
    """
    wrong = []
    for name, values in accepted.items():
        sent: list[str | None] = [value for key, value in submitted if key == name] or [None]
        wrong += [
            f"{name} is {value!r}, not {values[0]!r}" for value in sent if value not in values
        ]
    reason = "; ".join([f"the page gave a reward of {reward:.3g}", *wrong])
    return Verdict(not wrong, reason, float(reward), upstream_passed=reward == 1)
