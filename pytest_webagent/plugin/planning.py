"""Turn a task, an agent and the settings into the plan of one episode."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

from pytest_webagent.agents.kind import AgentKind
from pytest_webagent.cassettes import Cassette, Mode
from pytest_webagent.core.episode import Limits
from pytest_webagent.core.task import Task
from pytest_webagent.models.call_log import CallLog
from pytest_webagent.plugin.entrants import Cassettes, Entrant
from pytest_webagent.plugin.guarding import guards_for, network_for
from pytest_webagent.plugin.instruments import instruments_for
from pytest_webagent.plugin.options import Settings
from pytest_webagent.plugin.preflight import check_recording
from pytest_webagent.plugin.recordings import cassette_of
from pytest_webagent.redaction import secrets_of
from pytest_webagent.results.record import Identity
from pytest_webagent.runner import Plan
from pytest_webagent.runner.limits import limits_for

if TYPE_CHECKING:
    from pytest_webagent.plugin.run import Run


def _limits(task: Task, agent: AgentKind, settings: Settings) -> Limits:
    limits = limits_for(task, agent, settings.max_steps, settings.actions, settings.timeout)
    return replace(
        limits,
        scoring=settings.scoring,
        loop_limit=limits.loop_limit if settings.loop_limit is None else settings.loop_limit,
        observation_tokens=settings.observation_tokens or None,
        viewport_only=settings.observe == "viewport",
    )


def plan_episode(
    run: "Run",
    settings: Settings,
    task: Task,
    entrant: Entrant,
    identity: Identity,
    carry_on: bool,
) -> Plan:
    """With `carry_on`, the calls that an earlier attempt recorded are not made again."""
    entrant.agent.check(entrant.model)
    limits = _limits(task, entrant.agent, settings)
    call_log = CallLog(
        _cassette_opener(run, settings, task, identity, carry_on),
        run.spend,
        strict=settings.match == "content",
        prices=getattr(entrant.model, "prices", None),
    )
    model, judge = entrant.model, run.models.find(settings.judge_model, settings, judge=True)
    if call_log.cassette.replaying:
        judge = judge or run.models.find(
            call_log.cassette.recorded_header.get("judge"), settings, judge=True
        )
        model, judge = run.models.for_replay(model), run.models.for_replay(judge)
    elif judge is not None:
        call_log.cassette.header["judge"] = judge.name
    memory = None
    if settings.memory and not entrant.agent.scripted:
        from pytest_webagent.memory import Memory

        memory = Memory(settings.memory_file)
    return Plan(
        task=task,
        make_agent=partial(entrant.agent.make, model),
        agent_is_async=entrant.agent.is_async,
        driving=entrant.agent.driving,
        limits=limits,
        call_log=call_log,
        judge=judge,
        screenshots=settings.screenshots,
        dismiss_cookie_banners=settings.cookie_banners == "dismiss",
        instruments=network_for(settings) + instruments_for(run, settings, task, identity),
        guards=guards_for(settings, task.seed),
        downloads=run.episode_folder(identity) / "downloads",
        memory=memory,
        lesson_model=model or judge,
    )


def _cassette_opener(
    run: "Run", settings: Settings, task: Task, identity: Identity, carry_on: bool
) -> Callable[..., Cassette]:
    """Live calls are always kept in the run folder too, so that any run can be replayed."""
    cassettes = Cassettes.of(settings, run.config.rootpath)
    own_copy = cassette_of(identity, run.folder.cassettes)
    path = cassette_of(identity, cassettes.folder) if cassettes else own_copy
    if run.outpost is not None:
        for each in {path, own_copy}:
            run.outpost.fetch(each)
    mode = cassettes.mode if cassettes else "rewrite"
    records = cassettes is None or cassettes.records(path)
    if records and cassettes and cassettes.staged:
        path, mode = own_copy, "rewrite"
    check_recording(run, identity)
    return partial(
        Cassette,
        path,
        cast(Mode, "resume" if records and carry_on and own_copy.exists() else mode),
        match=settings.match,
        header={"episode": identity.case, "agent": identity.agent, "model": identity.model},
        partial=own_copy,
        roots={"root": run.config.rootpath},
        secrets=secrets_of(task).values(),
    )
