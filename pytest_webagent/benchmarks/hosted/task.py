"""A task on hosted sites: logged in, opened in its tabs, and graded from stored evidence."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Self

from pytest_webagent.benchmarks.datafile import Config, filled, placeholders_in
from pytest_webagent.benchmarks.grading.evidence import Evidence
from pytest_webagent.benchmarks.hosted.login import ACCOUNTS, log_in
from pytest_webagent.benchmarks.hosted.sites import ALIASES, Sites, host_of
from pytest_webagent.benchmarks.hosted.task_files import start_urls, texts
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode, Limits, Verdict
from pytest_webagent.core.errors import EpisodeStop
from pytest_webagent.core.model import Model
from pytest_webagent.core.task import Task, is_address

_VIEWPORT = {"width": 1280, "height": 720}
_GIVING_UP = '\n\nIf the task cannot be done, answer "N/A".'


@dataclass(frozen=True)
class TaskOptions:
    """The settings of a hosted benchmark that affect each of its tasks."""

    aliases: bool = False
    na_hint: bool = False
    allow: Sequence[str] = ()
    find: Callable[[str], Path | None] = field(default=lambda name: None, compare=False)
    """A function that locates a data file which a task names by a relative path."""


@dataclass(frozen=True, kw_only=True)
class HostedTask(Task):
    """A task in WebArena's format. A subclass implements `score`, and may implement `gather`."""

    config: Config = field(repr=False, hash=False)
    sites: Sites = field(repr=False)
    protocol: TaskOptions = field(default=TaskOptions(), repr=False)

    default_limits: ClassVar[Limits] = Limits(max_steps=30, actions="webarena", multi_action=False)
    goal_suffix: ClassVar[str] = ""

    @classmethod
    def of(
        cls, task_id: str, config: Config, sites: Sites, protocol: TaskOptions, **more: Any
    ) -> Self:
        return cls("", "http://unset.invalid", id=task_id, config=config, sites=sites,
                   protocol=protocol, **more)  # fmt: skip

    def __post_init__(self) -> None:
        """Derive the goal, start URL and allowed hosts from `sites`, also for a copy on others."""
        config, starts = self.config, self._start_urls
        parts = [config["intent"], config.get("additional_instructions")]
        goal = filled("\n\n".join(filter(None, parts)), self.sites.addresses)
        hosts = (host_of(url) for url in (*self.sites.addresses.values(), *starts))
        place = config.get("geolocation")
        derived = {
            "goal": goal + self.goal_suffix + (_GIVING_UP if self.protocol.na_hint else ""),
            "url": starts[0],
            "allowed_hosts": (*dict.fromkeys(hosts), *self.protocol.allow),
            "headers": self.sites.headers or None,
            "viewport": _VIEWPORT | (config.get("viewport_size") or {}),
            "context_args": {"geolocation": place, "permissions": ["geolocation"]} if place else {},
            "setup": self.prepare,
        }
        for name, value in derived.items():
            object.__setattr__(self, name, value)
        super().__post_init__()

    @property
    def needs(self) -> set[str]:
        """The names of the sites and other variables that the task cannot run without."""
        named = placeholders_in(self.config) & set(self.sites.names)
        listed = set(texts(self.config.get("sites"))) & set(self.sites.names)
        return named | set(self._logins) | (listed if named else set())

    @property
    def site_aliases(self) -> Mapping[str, str]:
        shown = self.sites.addresses.items() if self.protocol.aliases else ()
        return {url: ALIASES[name] for name, url in shown if name in ALIASES}

    @property
    def loads_from_any_host(self) -> bool:
        """Upstream limits only where tabs go, and the sites need scripts and tiles from others."""
        return True

    @property
    def header_hosts(self) -> Sequence[str]:
        """The hosts that get the extra headers: the benchmark's own sites, and no others."""
        return [host_of(url) for url in self.sites.addresses.values()]

    def on_instance(self, index: int) -> Self:
        return replace(self, sites=replace(self.sites, instance=index))

    async def prepare(self, page: Any) -> None:
        """Check the task's variables, prepare its sites, and log in to them."""
        self.sites.require(self.needs)
        await asyncio.to_thread(self.prepare_sites)
        for site in self._logins:
            await log_in(page.context, site, self.sites.addresses[site])

    def prepare_sites(self) -> None:
        """Prepare the sites before the login. It runs in a thread, so an override may block."""

    async def open(self, page: Any) -> str:
        for number, url in enumerate(self._start_urls):
            tab = await page.context.new_page() if number else page
            response = await tab.goto(url, wait_until="domcontentloaded")
            if response is not None and (response.status == 404 or response.status >= 500):
                raise EpisodeStop(Ending.SITE, f"{url} answered with status {response.status}")
        return self.goal

    async def grade(self, page: Any, episode: Episode, judge: Model | None) -> Verdict:
        addresses, ending = self.sites.addresses, episode.ending.value
        evidence = Evidence(
            self.config, addresses, ending, episode.answer, page.url, episode.detail
        )
        return await evidence.attach_to(self._gather_and_score(page, evidence, judge))

    async def _gather_and_score(
        self, page: Any, evidence: Evidence, judge: Model | None
    ) -> Verdict:
        await self.gather(page, evidence, judge)
        return await self.score(evidence, judge)

    async def gather(self, page: Any, evidence: Evidence, judge: Model | None) -> None:
        """Add to the evidence whatever only the live browser and sites can tell."""

    @classmethod
    async def score(cls, evidence: Evidence, judge: Model | None) -> Verdict:
        """Compute the verdict from the evidence alone, with no browser or site."""
        raise NotImplementedError

    @property
    def _logins(self) -> list[str]:
        """The names of the sites that the task must be logged in to."""
        if not (self.config.get("require_login", True) or self.config.get("storage_state")):
            return []
        listed = texts(self.config.get("sites"))
        return [site for site in listed if site in ACCOUNTS and site in self.sites.names]

    @property
    def _start_urls(self) -> list[str]:
        urls = filled(start_urls(self.config), self.sites.addresses)
        return [url if is_address(url) else "http://unset.invalid" for url in urls]
