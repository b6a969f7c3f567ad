"""Every option, defined once: its flag, ini key, variable and line in the docs come from here.

pytest imports this at every start, so it imports next to nothing.
"""

from pathlib import Path
from typing import Any, Literal

from pytest_webagent.plugin.option import Option, OptionValues, Percentage

_Banners = Literal["keep", "dismiss"]
_Extent = Literal["page", "viewport"]
_Keep = Literal["off", "on", "on-failure"]
_Match = Literal["content", "order"]
_Pace = Literal["instant", "human"]
_Record = Literal["none", "once", "rewrite"]
_Rule = Literal["auto", "exact", "paired"]
_Scoring = Literal["strict", "upstream"]


class Settings(OptionValues):
    # What to run.
    benchmark = Option[tuple[str, ...]](
        str,
        (),
        "NAME|FILE",
        "A benchmark to run. On the command line with no paths, it runs alone.",
        shapes_episode=False,
    )
    tasks = Option[Any](
        object,
        None,
        "GLOB,...",
        "Only these tasks, such as click-*,enter-text.",
        shapes_episode=False,
    )
    split = Option[str | None](str, None, "NAME", "Only the tasks of this split.")
    seeds = Option[Any](
        object,
        None,
        "0-4,17",
        "The seeds themselves, never a count. Default: the benchmark's.",
        shapes_episode=False,
    )
    data = Option[Path | None](Path, None, "PATH", "A benchmark's task file or folder.")
    start_url = Option[str | None](
        str, None, "URL", "Where episodes start on a benchmark of the open web."
    )

    # Who runs it.
    agent = Option[tuple[Any, ...]](
        str, (), "NAME|module:attr", "An agent. Default: basic with a model, else reference."
    )
    model = Option[tuple[Any, ...]](str, (), "provider/name", "A model for the agent.")
    base_url = Option[str | None](str, None, "URL", "The address of the model's server.")
    judge_model = Option[str | None](
        str, None, "provider/name", "The model for checks that need a judge."
    )

    # The rules of an episode.
    actions = Option[str | None](
        str, None, "SUBSET", "The actions allowed. Default: the benchmark's, or all."
    )
    max_steps = Option[int | None](
        int, None, "N", "Steps per episode. Default: the benchmark's, or 30.", least=1
    )
    timeout = Option[float | None](
        float, None, "SECONDS", "The agent's time per episode. Default: 60 per step.", least=0.001
    )
    loop_limit = Option[int | None](
        int,
        None,
        "N",
        "Repeated steps in a row that end an episode; 0 for no limit. Default: 3.",
        least=0,
    )
    scoring = Option[_Scoring](
        _Scoring,
        "strict",
        "strict|upstream",
        "Which verdict decides the test. Both are stored.",
    )
    max_cost = Option[float | None](
        float,
        None,
        "DOLLARS",
        "Stop the run when live calls have cost this much.",
        least=0,
        shapes_episode=False,
    )

    # The browser.
    browser = Option[str | None](
        str,
        None,
        "PATH|URL",
        "A Chromium to start or connect to. Default: Playwright's, or PATH's.",
    )
    headed = Option[bool](bool, False, "", "Show the browser's window.")
    screenshots = Option[bool](bool, True, "on|off", "Take a screenshot at each step.")
    observe = Option[_Extent](_Extent, "page", "page|viewport", "How much of the page is observed.")
    observation_tokens = Option[int](
        int, 20_000, "N", "The most tokens in an observation's tree; 0 for no limit.", least=0
    )
    cookie_banners = Option[_Banners](
        _Banners,
        "keep",
        "keep|dismiss",
        "Dismiss consent banners, by declining where that is offered.",
    )
    tracing = Option[_Keep](
        _Keep, "off", "off|on|on-failure", "Keep a Playwright trace in the episode's folder."
    )
    video = Option[_Keep](
        _Keep, "off", "off|on|on-failure", "Keep a video in the episode's folder."
    )

    # Guards.
    approvals = Option[bool](
        bool, False, "", "End an episode at an action that sends, pays, deletes or the like."
    )
    approve = Option[tuple[str, ...]](
        str, (), "RULE,...", "Turn approvals on, and let actions under these rules run."
    )
    captcha_wait = Option[float | None](
        float,
        None,
        "SECONDS",
        "Look for captchas, and wait this long for a person to clear one.",
        least=0,
    )
    pace = Option[_Pace](
        _Pace, "instant", "instant|human", "Human pace has curved pointer paths and uneven typing."
    )
    proxy = Option[str | None](str, None, "URL", "Send the pages' requests through this proxy.")
    stealth = Option[bool](bool, False, "", "Apply playwright-stealth's patches to the pages.")

    # Cassettes.
    cassettes = Option[Path | None](
        Path, None, "DIR", "Replay model calls from this folder, or from this run folder."
    )
    record = Option[_Record | None](
        _Record,
        None,
        "none|once|rewrite",
        "Record no cassette (the default with a folder), the missing ones, or all.",
    )
    match = Option[_Match](
        _Match,
        "content",
        "content|order",
        "Replay a reply for an equal request only, or in order, reporting the drift.",
    )

    har = Option[bool](
        bool, False, "", "Record the site's traffic beside each cassette, and replay it from there."
    )

    # Memory.
    memory = Option[bool](
        bool, False, "", "Remember each episode by its site, and tell the agent of earlier ones."
    )
    memory_file = Option[Path | None](
        Path, None, "FILE", "Where that memory is. Default: the one that webagent run uses."
    )

    # The gate.
    baseline = Option[Path | None](
        Path, None, "FILE", "Fail the run only if it is worse than this.", shapes_episode=False
    )
    baseline_update = Option[bool](
        bool, False, "", "Write this run's outcomes into the baseline.", shapes_episode=False
    )
    accept_regressions = Option[bool](
        bool,
        False,
        "",
        "Replace baseline lines and cassettes even if a pass is lost.",
        shapes_episode=False,
    )
    fail_under = Percentage("Fail the run only if its success rate is below this.")
    fail_under_reward = Percentage(
        "Fail the run only if its mean reward, with partial credit, is below this."
    )
    gate_rule = Option[_Rule](
        _Rule,
        "auto",
        "auto|exact|paired",
        "Fail on any regression, or on a paired test. Default: paired for live calls on 30 or "
        "more tasks of a benchmark.",
        shapes_episode=False,
    )
    allow_drift = Option[bool](
        bool, False, "", "Let a drifted replay pass the gate.", shapes_episode=False
    )

    # The run.
    resume = Option[bool](
        bool, False, "", "Carry on the run in --webagent-out.", shapes_episode=False
    )
    retries = Option[int](
        int,
        2,
        "N",
        "Further attempts at an episode after an error that may pass.",
        least=0,
        shapes_episode=False,
    )
    shard = Option[str | None](
        str, None, "I/N", "Run only the Ith of N parts, from 1/N to N/N.", shapes_episode=False
    )
    ignore_dependencies = Option[bool](
        bool, False, "", "Run tests in any order, whatever they depend on.", shapes_episode=False
    )
    out = Option[Path | None](
        Path,
        None,
        "DIR",
        "The run folder. Default: a new one under webagent-runs/.",
        shapes_episode=False,
    )

    @property
    def gated(self) -> bool:
        floor = self.fail_under is not None or self.fail_under_reward is not None
        return bool(self.baseline or self.baseline_update or floor)
