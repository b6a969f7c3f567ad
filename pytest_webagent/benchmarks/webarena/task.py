"""A task of WebArena, or of its dialect VisualWebArena."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar

from pytest_webagent.benchmarks.datafile import filled
from pytest_webagent.benchmarks.grading.evidence import Evidence
from pytest_webagent.benchmarks.hosted import control
from pytest_webagent.benchmarks.hosted.sites import RESET_TOKEN
from pytest_webagent.benchmarks.hosted.task import HostedTask
from pytest_webagent.benchmarks.hosted.task_files import texts
from pytest_webagent.benchmarks.webarena import scoring
from pytest_webagent.benchmarks.webarena.checks import parse
from pytest_webagent.benchmarks.webarena.reading import read_pages
from pytest_webagent.core.atomic import write_atomically
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Verdict
from pytest_webagent.core.errors import EpisodeStop
from pytest_webagent.core.folders import cache_folder
from pytest_webagent.core.model import Image, Model
from pytest_webagent.core.task import is_address


@dataclass(frozen=True, kw_only=True)
class WebArenaTask(HostedTask):
    """A WebArena task, graded by its answer, its final URL and the state of the sites."""

    visual: ClassVar[bool] = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "files", ())
        super().__post_init__()
        # They can be uploaded too. They exist once `prepare` has run.
        object.__setattr__(self, "files", tuple(self._goal_pictures))

    @property
    def needs(self) -> set[str]:
        needs = super().needs | ({RESET_TOKEN} if self._resets else set())
        asks_shop = "func:shopping_get_" in json.dumps(self.config["eval"])
        return needs | ({"shopping"} if asks_shop else set())

    def prepare_sites(self) -> None:
        """Reset the classifieds site if the task asks for it, and fetch the goal's pictures."""
        if self._resets:
            control.reset_classifieds(self.sites)
        for path, source in self._goal_pictures.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            if is_address(source):
                from pytest_webagent.benchmarks.webarena.pictures import download

                write_atomically(path, download(source, self.sites), private=True)
            elif found := self.protocol.find(source):
                write_atomically(path, found.read_bytes(), private=True)
            else:
                raise EpisodeStop(Ending.SITE, f"the goal's picture {source} is missing")

    async def images(self, page: Any) -> Sequence[Image]:
        return [Image(path.read_bytes()) for path in self._goal_pictures]

    async def gather(self, page: Any, evidence: Evidence, judge: Model | None) -> None:
        checks = parse(evidence.checks, visual=self.visual)
        await read_pages(page, checks.pages, self.sites, evidence.readings, self.visual)
        for check in checks.images:
            from pytest_webagent.benchmarks.webarena.pictures import read_pictures

            evidence.readings[check.key] = await read_pictures(
                page, check, self.sites, self.allowed_hosts or (), judge, self.protocol.find
            )

    @classmethod
    async def score(cls, evidence: Evidence, judge: Model | None) -> Verdict:
        return await scoring.score(evidence, judge, visual=cls.visual)

    @property
    def _resets(self) -> bool:
        """Whether the task resets the classifieds site, the only one that can be reset alone."""
        on_classifieds = "classifieds" in texts(self.config.get("sites"))
        return bool(self.config.get("require_reset")) and on_classifieds

    @property
    def _goal_pictures(self) -> dict[Path, str]:
        """The source of each picture in the goal, by the path where it is cached."""
        pictures = {}
        sources = filled(texts(self.config.get("image") or None), self.sites.addresses)
        for number, source in enumerate(sources, start=1):
            folder = cache_folder() / "pictures" / hashlib.sha256(source.encode()).hexdigest()[:16]
            suffix = PurePosixPath(source.partition("?")[0]).suffix
            pictures[folder / f"input_image_{number}{suffix}"] = source
        return pictures


@dataclass(frozen=True, kw_only=True)
class VisualWebArenaTask(WebArenaTask):
    """A VisualWebArena task, which has that benchmark's actions and matching rules."""

    visual = True
    default_limits = replace(WebArenaTask.default_limits, actions="visualwebarena")
