"""One seeded MiniWoB page, opened, seeded and graded as BrowserGym does it."""

import math
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, Self

from pytest_webagent.benchmarks.miniwob import pages
from pytest_webagent.benchmarks.miniwob.seeding import page_seed
from pytest_webagent.browser.pages.pool import Stateless
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode, Limits, Verdict
from pytest_webagent.core.model import Model
from pytest_webagent.core.task import Task

MEASURED_TASKS = frozenset(
    {"bisect-angle", "circle-center", "find-midpoint", "right-angle"}
    | {"use-colorwheel", "use-colorwheel-2"}
)
"""The tasks whose reward falls with a distance, angle or colour, and is hardly ever 1."""
MEASURED_PASS_MARK = 0.9
_START = files(__package__).joinpath("start.js").read_text(encoding="utf-8")
_ROUNDING = 1e-9  # Some pages add up fractions.
_CONTEXT = {
    "viewport": {"width": 332, "height": 214},
    "device_scale_factor": 1.5,
    "locale": "en-US",
    "timezone_id": "UTC",  # Dates in goals depend on it.
}
# The cover is detached only by start.js, so it tells the seeded page from a reloaded one.
_STATE = """() => window.core?.cover_div && !core.cover_div.isConnected
    ? [WOB_DONE_GLOBAL, WOB_RAW_REWARD_GLOBAL] : null"""


@dataclass(frozen=True)
class MiniWoBTask(Task, Stateless):
    """One MiniWoB page with one seed. `goal` is empty, as the page draws it when it opens."""

    default_limits = Limits(max_steps=10, actions="miniwob_all", multi_action=False)
    virtual_clock = True

    @classmethod
    def of(cls, name: str, seed: int) -> Self:
        url = pages.url_of(name)
        return cls("", url, id=f"miniwob/{name}", seed=seed, context_args=_CONTEXT)

    async def open(self, page: Any) -> str:
        await pages.load(page, self.url, _CONTEXT["viewport"])
        return str(await page.evaluate(_START, page_seed(self.seed or 0)))

    async def poll(self, page: Any) -> Ending | None:
        state = await self._state(page)
        return Ending.LEFT_TASK if state is None else Ending.DONE if state[0] else None

    async def grade(self, page: Any, episode: Episode, judge: Model | None) -> Verdict:
        done, reward = await self._state(page) or (False, 0)
        if not done:
            return Verdict(False, "the page gave no reward", 0.0, upstream_passed=False)
        return verdict_for(self.id.removeprefix("miniwob/"), reward)

    async def _state(self, page: Any) -> list[Any] | None:
        """Return the page's done flag and reward, or None if the agent has left or reloaded it."""
        state: list[Any] | None = await pages.evaluate_at(page, self.url, _STATE)
        return state


def verdict_for(name: str, raw_reward: float) -> Verdict:
    """Return the strict and the upstream verdict for the reward that a MiniWoB page gave."""
    reward = float(raw_reward) if math.isfinite(raw_reward) else 0.0
    mark = MEASURED_PASS_MARK if name in MEASURED_TASKS else 1.0
    reason = f"the page gave a reward of {reward:.3g}, and the strict rule asks for {mark:g}"
    return Verdict(reward >= mark - _ROUNDING, reason, reward, upstream_passed=reward > 0)
