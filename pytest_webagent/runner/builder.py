"""Build the plan of an episode from the settings. pytest and `webagent run` both come here.

Guards, recorders and the memory are imported where they are used, as most runs have them off.
"""

import os
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from pytest_webagent.agents.kind import AgentKind
from pytest_webagent.cassettes import Cassette, Mode
from pytest_webagent.core.actions import ActionSet
from pytest_webagent.core.ending import Ending, Outcome
from pytest_webagent.core.episode import Episode, Limits
from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.core.hooks import Guard, Instrument
from pytest_webagent.core.model import Model
from pytest_webagent.core.task import Task
from pytest_webagent.models.model import ProviderModel
from pytest_webagent.redaction import secrets_of
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Identity
from pytest_webagent.results.spend import Spend
from pytest_webagent.runner.call_log import CallLog
from pytest_webagent.runner.cassette_folder import CassetteFolder, cassette_of
from pytest_webagent.runner.pairs import AgentModelPair, ModelCache
from pytest_webagent.runner.plan import Plan
from pytest_webagent.runner.upstreams import ProviderUpstreams
from pytest_webagent.settings import Settings

_SECONDS_PER_STEP = 60
_SDK_KEYS = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY")
_NOT_KEPT = (
    "webagent keeps no Playwright trace or video of a task with secrets: they would show the values"
)


@dataclass(frozen=True)
class EpisodeSpec:
    """What a front end asks for: one agent and model on one task, under these settings."""

    settings: Settings
    task: Task
    pair: AgentModelPair
    identity: Identity
    provisional: list[Path] | None = None
    """For a test whose asserts can still fail the episode, this collects each `on-failure` trace
    and video, which the test's owner deletes if the test passes."""


@dataclass
class PlanBuilder:
    """Builds the plans of one run's episodes, and holds what they share: models and spending."""

    root: Path
    """The project's folder, which cassettes leave out of the paths that they store."""
    folder: RunFolder
    spend: Spend
    ask: Callable[[Any], Awaitable[bool]] | None = None
    """Asks a person to approve an action."""
    tell: Callable[[str], object] | None = None
    """Tells a person that a captcha waits for them."""
    warn: Callable[[str], object] = lambda _: None
    fetch: Callable[[Path], None] = lambda _: None
    """Brings a cassette to this machine before it is opened."""
    lost: dict[str, int] = field(default_factory=dict)
    """The episodes that have lost an attempt with its worker. The next replays its calls."""
    models: ModelCache = field(init=False)
    _dummy_keys: dict[str, str | None] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        self.models = ModelCache(self.root)

    def set_dummy_keys(self, settings: Settings) -> None:
        """For a replay, set the keys without which an agent's own SDK client cannot be made."""
        if (cassettes := CassetteFolder.of(settings, self.root)) and cassettes.mode == "none":
            for variable in (each for each in _SDK_KEYS if not os.environ.get(each)):
                self._dummy_keys[variable] = os.environ.get(variable)
                os.environ[variable] = "replay"

    def close(self) -> None:
        """Close the models' connections, and take the dummy keys out of the environment."""
        self.models.close()
        while self._dummy_keys:
            variable, before = self._dummy_keys.popitem()
            os.environ.pop(variable, None)
            os.environ.update({} if before is None else {variable: before})

    def check(self, settings: Settings, models: Iterable[Model | None]) -> None:
        """Refuse settings or missing keys that would break every episode, before any starts."""
        ActionSet(settings.actions or "all")
        self._guards(settings)
        _network(settings)
        if cassettes := CassetteFolder.of(settings, self.root):
            cassettes.check()
        mode, judge = cassettes and cassettes.mode, self.models.judge(settings)
        # In these modes, a key is needed only by an episode that goes live, which then says so.
        if not (cassettes and mode in ("once", "heal") and any(cassettes.folder.glob("*/*.yaml"))):
            for model in (*models, judge):
                if isinstance(model, ProviderModel):
                    model.check_credentials()
        if settings.memory and mode != "none":
            from pytest_webagent.memory import Memory

            Memory(settings.memory_file).check()

    def build(self, spec: EpisodeSpec, attempt: int, *, carry_on: bool) -> Plan:
        """The plan of one attempt. With `carry_on`, an earlier attempt's calls are replayed."""
        settings, task, agent, model = spec.settings, spec.task, spec.pair.agent, spec.pair.model
        agent.check(model)
        carry_on |= spec.identity.id in self.lost
        limits = limits_for(task, agent, settings)
        call_log = CallLog(
            self._cassette_opener(spec, carry_on),
            self.spend,
            prices=getattr(model, "prices", None),
        )
        cassette, judge = call_log.cassette, self.models.judge(settings)
        if cassette.replaying:
            recorded = cassette.recorded_header.get("judge")
            judge = judge or self.models.find(recorded, settings, judge=True)
            model, judge = (self._replaying(each, call_log) for each in (model, judge))
        if judge is not None:
            cassette.header["judge"] = judge.name
        memory = None
        if settings.memory and (settings.for_a_person or not agent.scripted):
            from pytest_webagent.memory import Memory

            memory = Memory(settings.memory_file)
        folder = self.folder.episode(spec.identity.id, attempt)
        return Plan(
            task=task,
            make_agent=partial(agent.make, model),
            agent_is_async=agent.is_async,
            driving=agent.driving,
            scripted=agent.scripted,
            limits=limits,
            call_log=call_log,
            judge=judge,
            screenshots=settings.screenshots,
            dismiss_cookie_banners=settings.cookie_banners == "dismiss",
            instruments=[*_network(settings), *self._har(spec), *self._recorders(spec, folder)],
            guards=self._guards(settings, task.seed),
            downloads=folder / "downloads",
            memory=memory,
            lesson_model=model or judge,
        )

    def _replaying(self, model: Model | None, call_log: CallLog) -> Model | None:
        """A model in the form that needs no key, unless it has one that healing may need."""
        if not (call_log.cassette.heals and isinstance(model, ProviderModel)):
            return self.models.for_replay(model)
        try:
            model.check_credentials()
        except InputError as error:
            call_log.keyless[keyless := self.models.for_replay(model) or model] = str(error)
            return keyless
        return model

    def _cassette_opener(self, spec: EpisodeSpec, carry_on: bool) -> Callable[..., Cassette]:
        """A function that opens the episode's cassette. Live calls go to the run folder too."""
        identity, cassettes = spec.identity, CassetteFolder.of(spec.settings, self.root)
        own_copy = cassette_of(identity, self.folder.cassettes)
        path = cassette_of(identity, cassettes.folder) if cassettes else own_copy
        for each in {path, own_copy}:
            self.fetch(each)
        mode = cassettes.mode if cassettes else "rewrite"
        records = cassettes is None or cassettes.records(path)
        if records and cassettes and cassettes.staged:
            path, mode = own_copy, "rewrite"
        try:
            if cassettes:
                cassettes.check_writable([identity], har=spec.settings.har)
        except InputError as error:
            raise EpisodeStop(Ending.CANCELLED, str(error), fatal=True) from None
        resumes = records and carry_on and own_copy.exists() and mode != "heal"
        return partial(
            Cassette,
            path,
            cast(Mode, "resume" if resumes else mode),
            match=spec.settings.match,
            header={"episode": identity.case, "agent": identity.agent, "model": identity.model},
            partial=own_copy,
            roots={"root": self.root},
            secrets=secrets_of(spec.task).values(),
            upstreams=ProviderUpstreams(spec.pair.model, spec.settings.base_url),
        )

    def _guards(self, settings: Settings, seed: int | None = None) -> list[Guard]:
        guards: list[Guard] = []
        if (wait := settings.captcha_seconds) is not None:
            from pytest_webagent.guards.captchas import Captchas

            notifies = settings.visible or settings.captcha_wait is not None
            guards.append(Captchas(wait, self.tell, desktop=notifies))
        if settings.asks_approval:
            from pytest_webagent.guards.approvals import Approvals

            guards.append(Approvals(settings.approve, self.ask))
        if settings.pace == "human":
            from pytest_webagent.guards.pace import HumanPace

            guards.append(HumanPace(seed or 0))
        return guards

    def _har(self, spec: EpisodeSpec) -> list[Instrument]:
        """The recorder or the player of the site's traffic, if the settings ask for a HAR."""
        if not spec.settings.har:
            return []
        from pytest_webagent.browser.record.har import HarPlayer, HarRecorder

        own_copy = cassette_of(spec.identity, self.folder.cassettes).with_suffix(".har")
        if not (cassettes := CassetteFolder.of(spec.settings, self.root)):
            return [HarRecorder(spec.task, [own_copy])]
        path = cassette_of(spec.identity, cassettes.folder).with_suffix(".har")
        if not cassettes.records_har(spec.identity):
            return [HarPlayer(spec.task, path)]
        waits = cassettes.staged or cassettes.mode == "heal"
        return [HarRecorder(spec.task, [own_copy] if waits else [path, own_copy])]

    def _recorders(self, spec: EpisodeSpec, folder: Path) -> list[Instrument]:
        """The recorders of a Playwright trace and of a video, as far as the settings ask."""
        settings = spec.settings
        if settings.tracing == settings.video == "off":
            return []
        if spec.task.secrets:
            self.warn(_NOT_KEPT)
            return []
        from pytest_webagent.browser.record.tracing import Tracing
        from pytest_webagent.browser.record.video import Video

        def is_wanted(keep: str, path: Path, episode: Episode) -> bool:
            if keep == "on" or episode.outcome in (Outcome.FAILED, Outcome.ERROR):
                return True
            if spec.provisional is None:
                return not episode
            spec.provisional.append(path)
            return True

        return [
            kind(path, partial(is_wanted, keep, path), secrets_of(spec.task))
            for kind, keep, path in (
                (Tracing, settings.tracing, folder / "trace.zip"),
                (Video, settings.video, folder / "video.webm"),
            )
            if keep != "off"
        ]


def limits_for(task: Task, agent: AgentKind, settings: Settings) -> Limits:
    """An episode's limits. A task's own beats a setting, then the agent's, then the benchmark's."""
    limits = replace(task.default_limits, **agent.limits)
    max_steps = task.max_steps or settings.max_steps or limits.max_steps
    return replace(
        limits,
        max_steps=max_steps,
        actions=ActionSet(settings.actions or limits.actions).subset,
        timeout=settings.timeout or float(_SECONDS_PER_STEP * max_steps),
        scoring=settings.scoring,
        loop_limit=limits.loop_limit if settings.loop_limit is None else settings.loop_limit,
        observation_tokens=settings.observation_tokens or None,
        viewport_only=settings.observe == "viewport",
    )


def _network(settings: Settings) -> list[Instrument]:
    """The proxy and the stealth patches, as far as the settings ask for them."""
    if not (settings.proxy or settings.stealth):
        return []
    from pytest_webagent.guards.network import Proxy, Stealth

    stealth = [Stealth(own_context=not settings.for_a_person)] if settings.stealth else []
    return [*([Proxy(settings.proxy)] if settings.proxy else []), *stealth]
