"""The families of BrowserGym's tasks that have limits and settings of their own."""

import os
from dataclasses import replace
from typing import Any

from pytest_webagent.benchmarks.browsergym.source import Source
from pytest_webagent.benchmarks.browsergym.task import BridgedTask
from pytest_webagent.benchmarks.browsergym.visit import Visit
from pytest_webagent.benchmarks.miniwob import pages
from pytest_webagent.benchmarks.miniwob.task import MiniWoBTask, verdict_for
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Limits, Verdict
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.folders import user_path
from pytest_webagent.core.task import is_address

_INSTANCE = ("SNOW_INSTANCE_URL", "SNOW_INSTANCE_UNAME", "SNOW_INSTANCE_PWD")


class BridgedMiniWoB(BridgedTask):
    """With no MINIWOB_URL, it gets our copy of the pages."""

    default_limits = MiniWoBTask.default_limits

    @classmethod
    def address_of(cls, name: str) -> str:
        return pages.url_of(name.removeprefix("miniwob."))

    @property
    def recipe(self) -> dict[str, Any]:
        base_url = os.environ.get("MINIWOB_URL") or f"{pages.ORIGIN}/miniwob/"
        return super().recipe | {"kwargs": {"base_url": base_url, **self.kwargs}}

    async def prepare(self, page: Any) -> None:
        await pages.serve(page)

    def ending_of(self, visit: Visit) -> Ending:
        return Ending.LEFT_TASK if "error" in visit.info else Ending.DONE

    def verdict_of(self, visit: Visit) -> Verdict:
        """The class passes any reward above 0. The strict rule needs the page's own."""
        if not visit.done or "RAW_REWARD_GLOBAL" not in visit.info:
            return super().verdict_of(visit)
        strict = verdict_for(self.name.removeprefix("miniwob."), visit.info["RAW_REWARD_GLOBAL"])
        return replace(strict, upstream_passed=visit.reward > 0)


class WorkArenaTask(BridgedTask):
    default_limits = Limits(max_steps=15, actions="workarena", multi_action=False)

    @classmethod
    def address_of(cls, name: str) -> str:
        url = os.environ.get(_INSTANCE[0], "")
        return url if is_address(url) else super().address_of(name)

    @property
    def recipe(self) -> dict[str, Any]:
        _require_instance()
        return super().recipe

    def check_site(self) -> None:
        _require_instance()
        self.source.ask("the ServiceNow instance cannot be used", "check_instance")


class CompositionalTask(WorkArenaTask):
    default_limits = Limits(max_steps=50, actions="workarena++", multi_action=False)


def task_of(
    id: str, name: str, seed: int, source: Source, kwargs: dict[str, Any] | None = None
) -> BridgedTask:
    kind, context = BridgedTask, {}
    if name.startswith("miniwob."):
        kind, context = BridgedMiniWoB, dict(MiniWoBTask.of(name, seed).context_args)
    elif name.startswith("workarena."):
        kind = CompositionalTask if name.endswith(("-l2", "-l3")) else WorkArenaTask
    own: dict[str, Any] = {"name": name, "source": source, "kwargs": kwargs or {}}
    return kind("", kind.address_of(name), id=id, seed=seed, context_args=context, **own)


def _require_instance() -> None:
    missing = [name for name in _INSTANCE if not os.environ.get(name, "").strip()]
    pool = os.environ.get("SNOW_INSTANCE_POOL")
    if pool and not any(name in os.environ for name in _INSTANCE):
        if not user_path(pool).is_file():
            raise InputError(f"SNOW_INSTANCE_POOL: {pool} is not a file")
    elif missing:
        raise InputError(
            f"WorkArena needs a ServiceNow instance: set {', '.join(missing)}. Or set none of "
            "the three, and name a file of instances in SNOW_INSTANCE_POOL."
        )
    elif not is_address(os.environ[_INSTANCE[0]]):
        raise InputError(f"{_INSTANCE[0]} must be like https://dev12345.service-now.com")
