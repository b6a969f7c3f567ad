"""The text that pytest shows for a failed episode."""

import os
import shlex
from pathlib import Path
from textwrap import fill

import pytest

from pytest_webagent.core.episode import Episode
from pytest_webagent.core.text import printable
from pytest_webagent.plugin.collect.benchmarks import case_of, is_named_benchmark, parameters_of
from pytest_webagent.redaction import without_credentials
from pytest_webagent.results.diagnosis import REPLAY_ERRORS, diagnose
from pytest_webagent.results.record import Record
from pytest_webagent.results.wording import one_line, pytest_flag
from pytest_webagent.settings import Settings

_LAST_STEPS = 5
_WIDTH = 90
_INDENT = " " * 9


def explain(record: Record, episode: Episode, trace: Path, rerun: list[str]) -> str:
    """The text of a failed episode. Its cause comes first, for pytest's one-line summary."""
    rows = [("verdict", record.reason)] if record.reason and record.outcome == "failed" else []
    detail = "the run was stopped, for the reason given below" if episode.fatal else episode.detail
    rows.append(("ended", f"{episode.ending}: {detail}"))
    rows += [("goal", one_line(episode.goal))] if episode.goal else []
    first = max(len(episode.steps) - _LAST_STEPS, 0)
    for number, step in enumerate(episode.steps[first:], start=first):
        said = f"no action in {step.reply!r}" if step.error else step.reply or "(it drove the page)"
        done = "; ".join(map(str, step.actions)) or said
        error = f"\nerror: {one_line(step.error)}" if step.error else ""
        rows.append((f"step {number}", one_line(done) + error))
    rows += [("drift", text) for text in episode.drift[:1]]
    rows += [("trace", str(trace)), ("rerun", shlex.join(rerun))]
    if found := diagnose(record):
        rows.append(
            ("cause", fill(f"{found.title}. {found.advice}", _WIDTH, break_on_hyphens=False))
        )
    if found and found.record:
        others = [word for word in rerun if not word.startswith(pytest_flag("record", ""))]
        rows.append(("record", shlex.join([*others, found.record])))
    return "\n".join(
        f"{name:<9}" + printable(text).replace("\n", f"\n{_INDENT}") for name, text in rows
    )


def rerun_command(item: pytest.Item, record: Record, settings: Settings) -> list[str]:
    """The pytest command that runs one episode again, from the command line's `settings`."""
    here = item.config.invocation_params.dir
    # The baseline keeps a broken recording from replacing a good one.
    guarded = record.ending in REPLAY_ERRORS or settings.record in ("once", "rewrite")
    flags = {
        name: given
        for name, given in settings.as_flags(here).items()
        if Settings.DEFINITIONS[name].shapes_episode or (name == "baseline" and guarded)
    }
    case = case_of(item)
    if case is not None and is_named_benchmark(item):
        target = [f"--webagent-benchmark={case.spec}", f"--webagent-tasks={case.name}"]
        # The test's id no longer picks the agent and model, so the flags must.
        named = parameters_of(item)
        if "_webagent_agent" in named:
            flags["agent"] = [f"--webagent-agent={record.agent}"]
        if "_webagent_model" in named and "model" in flags:
            model = named["_webagent_model"]
            flags["model"] = [f"--webagent-model={model.spec}"] if model else []
    else:
        target = [f"{os.path.relpath(item.path, here)}::{item.nodeid.partition('::')[2]}"]
    if case is not None and case.task.seed is not None:
        target.append(f"--webagent-seeds={','.join([str(case.task.seed)] * case.repeat)}")
    words = [without_credentials(flag) for group in flags.values() for flag in group]
    return ["pytest", *target, *words]
