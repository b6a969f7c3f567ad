"""Every setting, defined once. Its flags, ini key, variable and line in the docs come from here.

pytest imports this package at every start, so it imports next to nothing.
"""

import os
import sys
from pathlib import Path
from typing import Any, Literal

from pytest_webagent.settings.setting import FrontEnd, Percentage, Setting, SettingValues

__all__ = ["FrontEnd", "Settings", "has_screen"]

_Banners = Literal["keep", "dismiss"]
_Extent = Literal["page", "viewport"]
_Keep = Literal["off", "on", "on-failure"]
_Match = Literal["target", "content", "order"]
_Pace = Literal["instant", "human"]
_Record = Literal["none", "once", "rewrite", "heal"]
_Rule = Literal["auto", "exact", "paired"]
_Scoring = Literal["strict", "upstream"]

_PYTEST, _COMMAND = FrontEnd.PYTEST, FrontEnd.COMMAND
_OF_THE_SUITE: dict[str, Any] = {"only": _PYTEST, "shapes_episode": False}
"""For a setting that selects or judges tests, and changes no single episode."""
_CAPTCHA_SECONDS = 300
_UNSEEN_CAPTCHA_SECONDS = 10  # Nobody can solve it, but some clear by themselves.


class Settings(SettingValues):
    """The settings of one run, from pytest or from `webagent run`, `chat` or `mcp`."""

    # What to run.
    benchmark = Setting[tuple[str, ...]](
        str,
        (),
        "NAME|FILE",
        "A benchmark to run. On the command line with no paths, it runs alone.",
        **_OF_THE_SUITE,
    )
    tasks = Setting[Any](
        object, None, "GLOB,...", "Only these tasks, such as click-*,enter-text.", **_OF_THE_SUITE
    )
    split = Setting[str | None](str, None, "NAME", "Only the tasks of this split.", only=_PYTEST)
    seeds = Setting[Any](
        object,
        None,
        "0-4,17",
        "The seeds themselves, never a count. Default: the benchmark's.",
        **_OF_THE_SUITE,
    )
    data = Setting[Path | None](
        Path, None, "PATH", "A benchmark's task file or folder.", only=_PYTEST
    )
    start_url = Setting[str | None](
        str, None, "URL", "Where episodes start on a benchmark of the open web.", only=_PYTEST
    )

    # Who runs it.
    agent = Setting[tuple[Any, ...]](
        str,
        (),
        "NAME|module:attr",
        "An agent. Default: basic, or under pytest with no model, reference.",
    )
    model = Setting[tuple[Any, ...]](str, (), "provider/name", "A model for the agent.")
    base_url = Setting[str | None](str, None, "URL", "The address of the model's server.")
    judge_model = Setting[str | None](
        str, None, "provider/name", "The model for checks that need a judge."
    )

    # The rules of an episode.
    actions = Setting[str | None](
        str, None, "SUBSET", "The actions allowed. Default: the benchmark's, or all."
    )
    max_steps = Setting[int | None](
        int, None, "N", "Steps per episode. Default: the benchmark's, or 30.", least=1
    )
    timeout = Setting[float | None](
        float, None, "SECONDS", "The agent's time per episode. Default: 60 per step.", least=0.001
    )
    loop_limit = Setting[int | None](
        int,
        None,
        "N",
        "Repeated steps in a row that end an episode; 0 for no limit. Default: 3.",
        least=0,
    )
    scoring = Setting[_Scoring](
        _Scoring, "strict", "strict|upstream", "Which verdict decides. Both are stored."
    )
    max_cost = Setting[float | None](
        float,
        None,
        "DOLLARS",
        "Stop the run when live calls have cost this much.",
        least=0,
        shapes_episode=False,
    )

    # The browser.
    browser = Setting[str | None](
        str,
        None,
        "PATH|URL",
        "A Chromium to start or, under pytest, to connect to. webagent run also takes a name, "
        "such as chrome or edge.",
    )
    cdp = Setting[str | None](
        str, None, "URL", "Attach to the running browser at this address.", only=_COMMAND
    )
    profile = Setting[str | None](
        str, None, "NAME|DIR", "Keep logins in this lasting profile.", only=_COMMAND
    )
    keep_tabs = Setting[bool](
        bool, False, "", "Leave the agent's tabs open in an attached browser.", only=_COMMAND
    )
    headed = Setting[bool | None](
        bool,
        False,
        "",
        "Show the browser's window, as webagent run does with a profile.",
        command_default=None,
    )
    screenshots = Setting[bool](bool, True, "on|off", "Take a screenshot at each step.")
    observe = Setting[_Extent](
        _Extent, "page", "page|viewport", "How much of the page is observed."
    )
    observation_tokens = Setting[int](
        int, 20_000, "N", "The most tokens in an observation's tree; 0 for no limit.", least=0
    )
    cookie_banners = Setting[_Banners](
        _Banners,
        "keep",
        "keep|dismiss",
        "Dismiss consent banners, by declining where that is offered.",
    )
    tracing = Setting[_Keep](
        _Keep, "off", "off|on|on-failure", "Keep a Playwright trace in the episode's folder."
    )
    video = Setting[_Keep](
        _Keep, "off", "off|on|on-failure", "Keep a video in the episode's folder."
    )

    # Guards.
    approvals = Setting[bool](
        bool,
        False,
        "",
        "End an episode at an action that sends, pays, deletes or the like. webagent run always "
        "asks about those.",
        only=_PYTEST,
        command_default=True,
    )
    approve = Setting[tuple[str, ...]](
        str,
        (),
        "RULE,...",
        "Turn approvals on, and let actions under these rules run.",
        explicit=True,
    )
    captcha_wait = Setting[float | None](
        float,
        None,
        "SECONDS",
        "Look for captchas, and wait this long for a person to clear one. webagent run waits 300, "
        "or 10 with no window.",
        least=0,
    )
    pace = Setting[_Pace](
        _Pace, "instant", "instant|human", "Human pace has curved pointer paths and uneven typing."
    )
    proxy = Setting[str | None](str, None, "URL", "Send the pages' requests through this proxy.")
    stealth = Setting[bool](bool, False, "", "Apply playwright-stealth's patches to the pages.")

    # Cassettes. A variable that is meant for tests must not replay actions on a person's accounts.
    cassettes = Setting[Path | None](
        Path,
        None,
        "DIR",
        "Replay model calls from this folder, or from this run folder.",
        explicit=True,
    )
    record = Setting[_Record | None](
        _Record,
        None,
        "none|once|rewrite|heal",
        "Record no cassette (the default with a folder), the missing ones, all, "
        "or each from the step at which its replay no longer holds.",
        explicit=True,
    )
    match = Setting[_Match](
        _Match,
        "target",
        "target|content|order",
        "Replay on a changed page whose targets are still there, on an equal page only, "
        "or even if the agent's requests changed, reporting the drift.",
        explicit=True,
    )
    har = Setting[bool](
        bool,
        False,
        "",
        "Record the site's traffic beside each cassette, and replay it from there.",
        explicit=True,
    )

    # Memory.
    memory = Setting[bool](
        bool,
        False,
        "",
        "Remember each episode by its site, and tell the agent of earlier ones. It is on in "
        "webagent run.",
        command_default=True,
    )
    memory_file = Setting[Path | None](
        Path, None, "FILE", "The memory's database. Default: one in your data folder."
    )

    # The gate.
    baseline = Setting[Path | None](
        Path, None, "FILE", "Fail the run only if it is worse than this.", **_OF_THE_SUITE
    )
    baseline_update = Setting[bool](
        bool, False, "", "Write this run's outcomes into the baseline.", **_OF_THE_SUITE
    )
    accept_regressions = Setting[bool](
        bool,
        False,
        "",
        "Replace baseline lines and cassettes even if a pass is lost.",
        **_OF_THE_SUITE,
    )
    fail_under = Percentage("Fail the run only if its success rate is below this.")
    fail_under_reward = Percentage(
        "Fail the run only if its mean reward, with partial credit, is below this."
    )
    gate_rule = Setting[_Rule](
        _Rule,
        "auto",
        "auto|exact|paired",
        "Fail on any regression, or on a paired test. Default: paired for live calls on 30 or "
        "more tasks of a benchmark.",
        **_OF_THE_SUITE,
    )
    allow_drift = Setting[bool](
        bool, False, "", "Let a drifted replay pass the gate.", **_OF_THE_SUITE
    )

    # The run.
    resume = Setting[bool](bool, False, "", "Carry on the run in --webagent-out.", **_OF_THE_SUITE)
    retries = Setting[int](
        int,
        2,
        "N",
        "Further attempts at an episode after a transient error. webagent run retries only before "
        "the first action.",
        least=0,
        shapes_episode=False,
    )
    shard = Setting[str | None](
        str, None, "I/N", "Run only the Ith of N parts, from 1/N to N/N.", **_OF_THE_SUITE
    )
    ignore_dependencies = Setting[bool](
        bool, False, "", "Run tests in any order, whatever they depend on.", **_OF_THE_SUITE
    )
    out = Setting[Path | None](
        Path,
        None,
        "DIR",
        "The run folder. Default: a new one under webagent-runs/.",
        shapes_episode=False,
        explicit=True,
    )

    # Ray.
    ray = Setting[str | None](
        str,
        None,
        "auto|HOST:PORT|ray://HOST:PORT",
        "Put the workers of -n on this Ray cluster.",
        **_OF_THE_SUITE,
    )
    ray_cpus = Setting[float](
        float, 1, "N", "The CPUs that Ray reserves for each worker.", least=0.01, **_OF_THE_SUITE
    )
    ray_memory = Setting[float](
        float, 1, "GIB", "The memory that Ray reserves for each worker.", least=0, **_OF_THE_SUITE
    )
    ray_env = Setting[tuple[str, ...]](
        str, (), "GLOB,...", "Further variables to give the workers on Ray.", **_OF_THE_SUITE
    )
    ray_wait = Setting[float | None](
        float,
        None,
        "SECONDS",
        "How long a run may have no worker on Ray. Default: 120, or no time if no node is large "
        "enough.",
        least=0,
        **_OF_THE_SUITE,
    )

    @property
    def gated(self) -> bool:
        """Whether a baseline or a floor decides the run's exit code."""
        floor = self.fail_under is not None or self.fail_under_reward is not None
        return bool(self.baseline or self.baseline_update or floor)

    @property
    def asks_approval(self) -> bool:
        """Whether risky actions are held for approval, which naming any rule turns on."""
        return bool(self.approvals or self.approve)

    @property
    def for_a_person(self) -> bool:
        """Whether the agent acts for a person, perhaps on their real accounts, and is no test."""
        return self.front_end is _COMMAND

    @property
    def visible(self) -> bool:
        """Whether a person can be expected to see the browser."""
        usual = self.profile and has_screen()
        return bool(self.cdp or (usual if self.headed is None else self.headed))

    @property
    def captcha_seconds(self) -> float | None:
        """How long to wait for a person to clear a captcha, or None to not look for captchas."""
        if self.captcha_wait is None and self.for_a_person:
            return _CAPTCHA_SECONDS if self.visible else _UNSEEN_CAPTCHA_SECONDS
        return self.captcha_wait


def has_screen() -> bool:
    """Whether this machine can show a window."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
