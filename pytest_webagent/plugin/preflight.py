"""Find what would fail every episode before the first one starts, and say it once."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import pytest

from pytest_webagent.core.atomic import why_unwritable
from pytest_webagent.core.benchmark import Hosted
from pytest_webagent.core.environment import Standalone
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.model import Model
from pytest_webagent.core.subsets import ActionSet
from pytest_webagent.models.model import ProviderModel
from pytest_webagent.plugin.cases import Case
from pytest_webagent.plugin.collection import BenchmarkModule
from pytest_webagent.plugin.entrants import Cassettes
from pytest_webagent.plugin.guarding import guards_for, network_for
from pytest_webagent.plugin.identity import case_of
from pytest_webagent.plugin.overrides import in_conftests, is_overridden, out_of_reach
from pytest_webagent.plugin.recordings import files_to_record
from pytest_webagent.results.folder import explain_write_error
from pytest_webagent.results.record import Identity

if TYPE_CHECKING:
    from pytest_webagent.plugin.run import Run


def check_benchmarks(run: "Run") -> None:
    """At the session's start, when the root conftest.py is loaded but no fixture is known yet."""
    for name, count in Counter(each.benchmark.name for each in run.selections).items():
        if count > 1:
            raise InputError(f"--webagent-benchmark names {name} {count} times")
    entrants = run.entrants_for(None)
    if run.runs_nothing or hasattr(run.config, "workerinput"):
        return
    if not run.settings.agent and entrants[0].agent.scripted:
        _refuse_unseen_agent(run.config)
    overridden = {name for _, names in in_conftests(run.config) for name in names}
    if not overridden & {"webagent_agent", "webagent_model"}:
        for entrant in entrants:
            entrant.agent.check(entrant.model)
    cases = [case for selection in run.selections for case in selection.cases]
    on_pages = not all(isinstance(case.task, Standalone) for case in cases)
    own_browser = overridden & {"webagent_browser", "webagent_page"}
    _check(run, run.named_models(None), browser=on_pages and not own_browser)
    _check_sites(cases)
    if on_pages and not own_browser and not run.config.getoption("tx", None):
        launcher, loop = run.worker_browser()  # It starts while pytest collects.
        asyncio.run_coroutine_threadsafe(launcher.start_early(), loop)


def _refuse_unseen_agent(config: pytest.Config) -> None:
    """Refuse to pass a benchmark with the reference agent while the project's own never runs."""
    choosing = {"webagent_agent", "webagent_model"}
    in_root = (
        names for file, names in in_conftests(config) if config.rootpath.is_relative_to(file.parent)
    )
    if not any(choosing.intersection(names) for names in in_root):
        for line in out_of_reach(config, choosing):
            raise InputError(f"{line} Or name the agent, as in --webagent-agent=reference.")


def check_items(run: "Run", items: Sequence[pytest.Item]) -> None:
    """After collection, for the user's own tests."""
    if run.runs_nothing:
        return
    if getattr(run.config, "workerinput", {}).get("workerid", "gw0") == "gw0":  # Once is enough.
        marked = (item for item in items if not isinstance(item.parent, BenchmarkModule))
        _check_sites(filter(None, map(case_of, marked)))
    ours = [
        item
        for item in items
        if {"webagent", "webagent_browser"} & set(getattr(item, "fixturenames", ()))
        and not isinstance(item.parent, BenchmarkModule)
    ]
    if not ours:
        return
    _check_agents(run, ours)
    asking = [item for item in ours if "_webagent_model" in getattr(item, "fixturenames", ())]
    models = {id(model): model for item in asking for model in run.named_models(item)}
    own_browser = all(
        is_overridden(item, "webagent_browser") or is_overridden(item, "webagent_page")
        for item in filter(needs_browser, ours)
    )
    _check(run, models.values(), browser=not own_browser)


def needs_browser(item: pytest.Item) -> bool:
    """A test of a task that brings its own environment needs one only if it asks for it."""
    case = case_of(item)
    standalone = case is not None and isinstance(case.task, Standalone)
    return not standalone or "webagent_browser" in getattr(item, "fixturenames", ())


def check_folder(run: "Run") -> None:
    folder, resume = run.folder, run.settings.resume
    if run.settings.out is None:
        raise InputError("--webagent-resume needs --webagent-out=DIR, the run's folder")
    _check_run_folder(run)
    # A run that was killed, or met a full disk, before its first result has no run.json yet.
    if resume and not any(
        each.exists() for each in (folder.manifest, folder.lock, folder.episodes)
    ):
        raise InputError(f"--webagent-resume: there is no run in {folder.path}")
    try:
        run.claim_folder()
    except OSError as error:
        raise InputError(explain_write_error(error, folder.path)) from None
    if not resume and (folder.manifest.exists() or folder.log.exists()):
        raise InputError(
            f"--webagent-out: {folder.path} holds a run already. Name another folder, "
            "or carry that run on with --webagent-resume."
        )


def check_destinations(run: "Run", planned: Sequence[Identity], *, more: bool) -> None:
    """Refuse a run that could not store what it pays for. This is for the controller.

    With `more`, some tests choose their own agent, so their files cannot be named yet.
    """
    _check_run_folder(run)
    cassettes = Cassettes.of(run.settings, run.config.rootpath)
    if cassettes is None:
        return
    if more and (cassettes.mode == "rewrite" or not cassettes.folder.is_dir()):
        _refuse_to_record(why_unwritable(cassettes.folder, folder=True))
    for identity in planned:
        for file in files_to_record(identity, cassettes, har=run.settings.har):
            _refuse_to_record(why_unwritable(file))


def check_recording(run: "Run", identity: Identity) -> None:
    """Stop the run before an episode is paid for, if its recording could not be stored."""
    cassettes = Cassettes.of(run.settings, run.config.rootpath)
    try:
        for file in files_to_record(identity, cassettes, har=run.settings.har) if cassettes else ():
            _refuse_to_record(why_unwritable(file))
    except InputError as error:
        run.stop(str(error))
        raise


def _refuse_to_record(cause: str | None) -> None:
    if cause:
        raise InputError(f"--webagent-record: no recording can be stored, as {cause}")


def _check_run_folder(run: "Run") -> None:
    folder = run.folder
    for path in (folder.path, folder.episodes, folder.cassettes):
        if cause := why_unwritable(path, folder=True):
            raise InputError(f"--webagent-out: cannot make {path}, as {cause}")


def _check(run: "Run", models: Iterable[Model], *, browser: bool) -> None:
    settings = run.settings
    ActionSet(settings.actions or "all")
    guards_for(settings)
    network_for(settings)
    if not hasattr(run.config, "workerinput"):
        _check_run_folder(run)
    cassettes = Cassettes.of(settings, run.config.rootpath)
    if cassettes is not None:
        cassettes.check()
    judge = run.models.find(settings.judge_model, settings, judge=True)
    # With `once`, a key is needed only by an episode that has no cassette, which then says so.
    if cassettes is None or cassettes.mode != "once" or not any(cassettes.folder.glob("*/*.yaml")):
        for model in (*models, judge):
            if isinstance(model, ProviderModel):
                model.check_credentials()
    if settings.memory and (cassettes is None or cassettes.mode != "none"):
        from pytest_webagent.memory import Memory

        Memory(settings.memory_file).check()
    if browser:
        _ = run.location


def _check_agents(run: "Run", items: Sequence[pytest.Item]) -> None:
    entrants = {
        repr(entrant): entrant
        for item in items
        if "webagent" in getattr(item, "fixturenames", ())
        and not any(is_overridden(item, name) for name in ("webagent_agent", "webagent_model"))
        for entrant in run.entrants_for(item)
    }
    for entrant in entrants.values():
        if entrant.model is not None or not entrant.agent.needs_model:
            entrant.agent.check(entrant.model)


def _check_sites(cases: Iterable[Case]) -> None:
    groups = defaultdict(list)
    for case in cases:
        groups[str(case.spec)].append(case)
    for group in groups.values():
        if isinstance(benchmark := group[0].source, Hosted):
            benchmark.check_sites([case.task for case in group])
