"""A task on hosted sites: logged in, opened in its tabs, and graded from stored evidence."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Self

from pytest_webagent.benchmarks.datafile import Config
from pytest_webagent.benchmarks.grading.evidence import Evidence
from pytest_webagent.benchmarks.hosted.listing import start_urls, texts
from pytest_webagent.benchmarks.hosted.login import ACCOUNTS, log_in
from pytest_webagent.benchmarks.hosted.sites import ALIASES, Sites, host_of
from pytest_webagent.benchmarks.placeholders import filled, placeholders_in
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode, Limits, Verdict
from pytest_webagent.core.errors import EpisodeStop
from pytest_webagent.core.model import Model
from pytest_webagent.core.task import Task, is_address

_VIEWPORT = {"width": 1280, "height": 720}
_GIVING_UP = '\n\nIf the task cannot be done, answer "N/A".'


@dataclass(frozen=True)
class Protocol:
    """The settings of a benchmark that its tasks heed."""

    aliases: bool = False
    na_hint: bool = False
    allow: Sequence[str] = ()
    find: Callable[[str], Path | None] = field(default=lambda name: None, compare=False)
    """Locates a file that a task names by a relative path."""


@dataclass(frozen=True, kw_only=True)
class HostedTask(Task):
    config: Config = field(repr=False, hash=False)
    sites: Sites = field(repr=False)
    protocol: Protocol = field(default=Protocol(), repr=False)

    default_limits: ClassVar[Limits] = Limits(max_steps=30, actions="webarena", multi_action=False)
    goal_suffix: ClassVar[str] = ""

    @classmethod
    def of(
        cls, task_id: str, config: Config, sites: Sites, protocol: Protocol, **more: Any
    ) -> Self:
        return cls("", "http://unset.invalid", id=task_id, config=config, sites=sites,
                   protocol=protocol, **more)  # fmt: skip

    def __post_init__(self) -> None:
        """The fields that hold addresses follow from `sites`, also in a copy with others."""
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
        """The names of the sites and other variables without which it cannot run."""
        named = placeholders_in(self.config) & set(self.sites.names)
        listed = set(texts(self.config.get("sites"))) & set(self.sites.names)
        return named | set(self._logins) | (listed if named else set())

    @property
    def site_aliases(self) -> Mapping[str, str]:
        shown = self.sites.addresses.items() if self.protocol.aliases else ()
        return {url: ALIASES[name] for name, url in shown if name in ALIASES}

    @property
    def loads_from_any_host(self) -> bool:
        """The map's pages fetch their tiles, places and routes from other hosts."""
        return "map" in self.needs

    @property
    def header_hosts(self) -> Sequence[str]:
        """The benchmark's own sites, and no host that a task's pages are merely allowed."""
        return [host_of(url) for url in self.sites.addresses.values()]

    def on_instance(self, index: int) -> Self:
        return replace(self, sites=replace(self.sites, instance=index))

    async def prepare(self, page: Any) -> None:
        self.sites.require(self.needs)
        await asyncio.to_thread(self.prepare_sites)
        for site in self._logins:
            await log_in(page.context, site, self.sites.addresses[site])

    def prepare_sites(self) -> None:
        """Whatever must happen before the login. It may block."""

    async def open(self, page: Any) -> str:
        for number, url in enumerate(self._start_urls):
            tab = await page.context.new_page() if number else page
            response = await tab.goto(url, wait_until="domcontentloaded")
            if response is not None and response.status >= 500:
                raise EpisodeStop(Ending.SITE, f"{url} answered with status {response.status}")
        return self.goal

    async def grade(self, page: Any, episode: Episode, judge: Model | None) -> Verdict:
        addresses, ending = self.sites.addresses, episode.ending.value
        evidence = Evidence(
            self.config, addresses, ending, episode.answer, page.url, episode.detail
        )
        try:
            await self.gather(page, evidence, judge)
            verdict = await self.score(evidence, judge)
        except EpisodeStop as stop:
            stop.attachments = evidence.files()
            raise
        return replace(verdict, attachments=evidence.files())

    async def gather(self, page: Any, evidence: Evidence, judge: Model | None) -> None:
        """Add what only the live browser and sites can tell."""

    @classmethod
    async def score(cls, evidence: Evidence, judge: Model | None) -> Verdict:
        """Needs neither browser nor site."""
        raise NotImplementedError

    @property
    def _logins(self) -> list[str]:
        if not (self.config.get("require_login", True) or self.config.get("storage_state")):
            return []
        listed = texts(self.config.get("sites"))
        return [site for site in listed if site in ACCOUNTS and site in self.sites.names]

    @property
    def _start_urls(self) -> list[str]:
        urls = filled(start_urls(self.config), self.sites.addresses)
        return [url if is_address(url) else "http://unset.invalid" for url in urls]
