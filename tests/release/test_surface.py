"""What the user docs show keeps working, and all else may change. surface.txt lists the former.

After documenting a new name, run this file as a script to write surface.txt again. A line that
this removes or narrows breaks programs, and needs an upgrade step in CHANGELOG.md.
"""

import argparse
import asyncio
import dataclasses
import inspect
import re
from enum import Enum
from importlib import import_module
from pathlib import Path

import pytest_webagent
from pytest_webagent import plugin, toolkit
from pytest_webagent.assistant.mcp.jobs import Jobs
from pytest_webagent.assistant.mcp.server import server_for
from pytest_webagent.cli import COMMANDS
from pytest_webagent.core import actions, ending, episode, observation
from pytest_webagent.core.spec import settings_of
from pytest_webagent.guards.approvals import Request
from pytest_webagent.plugin.collect.matrix import MARKER_SETTINGS
from pytest_webagent.results import analysis, failures, record, statistics
from pytest_webagent.runner import registry
from pytest_webagent.settings import FrontEnd, Settings

PINNED = Path(__file__).with_name("surface.txt")
ROOT = Path(__file__).parents[2]
USER_DOCS = [
    ROOT / "README.md",
    *(page for page in ROOT.glob("docs/*.md") if page.name != "architecture.md"),
    *(file for file in ROOT.glob("examples/**/*") if file.suffix in (".md", ".py", ".ini")),
]
# Not exported, but what is exported hands them out.
RETURNED = (
    *(analysis.StoredRun, failures.FailureGroup, record.Record, statistics.Rate, Request),
    *(episode.Limits, episode.ModelCall, observation.Box, observation.Tab, ending.Outcome),
)
# The docs show no program making these.
NOT_CONSTRUCTED = {
    *("Webagent", "Result", "Agent", "Model", "Episode", "Step", "Observation", "Element"),
    *(each.__name__ for each in RETURNED),
}


def signature(function):
    """Without annotations, which can be widened freely."""
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name not in ("self", "cls") and not each.name.startswith("_")
    ]
    return str(inspect.Signature(parameters))


def call(name, function):
    return f"{'async ' * inspect.iscoroutinefunction(function)}{name}{signature(function)}"


def members(kind):
    name = kind.__name__
    if issubclass(kind, Enum):
        yield from (f"{name}.{each.name} = {each.value!r}" for each in kind)
        return
    constructed = name not in NOT_CONSTRUCTED and not issubclass(kind, Exception)
    yield f"class {name}{signature(kind) if constructed else ''}"
    fields = (
        [each.name for each in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    )
    for member in sorted({*vars(kind), *fields}):
        value = vars(kind).get(member)
        if inspect.isfunction(value) and member not in fields and not member.startswith("_"):
            yield call(f"{name}.{member}", value)
        elif not member.startswith("_") and not isinstance(value, classmethod):
            yield f"{name}.{member}"


def python():
    exported = [getattr(pytest_webagent, name) for name in sorted(pytest_webagent.__all__)]
    for each in (*exported, *RETURNED):
        if inspect.isclass(each):
            yield from members(each)
        else:
            yield call(each.__name__, each)


def in_toolkit():
    for name in sorted(toolkit.__all__):
        each = getattr(toolkit, name)
        if inspect.isclass(each):
            yield from members(each) if each not in RETURNED else ()
        else:
            yield call(f"toolkit.{name}", each) if callable(each) else f"toolkit.{name}"


def in_pytest():
    for option in Settings.offered_by(FrontEnd.PYTEST):
        flag = FrontEnd.PYTEST.flag(option.name)
        yield f"option {flag} {option.metavar or '(switch)'} = {option.default!r}"
    for name in vars(plugin.fixtures):
        if name.startswith("webagent"):
            yield f"fixture {name}"
    yield from (f"marker {line.partition(':')[0]}" for line in plugin._MARKERS)
    yield from (f"marker webagent_benchmark({name}=)" for name in sorted(MARKER_SETTINGS))


def named_parts():
    for each in (registry.BENCHMARKS, registry.AGENTS):
        for name in sorted(each.built_in):
            yield f"{each.kind} {name}"
            for setting in settings_of(each.load(name)):
                if setting != "model":
                    yield f"{each.kind} {name},{setting}="
    yield from (f"action {each.usage}" for each in actions.DEFINITIONS.values())
    yield from (f"subset {name}" for name in actions.SUBSETS)


def commands():
    for name in COMMANDS:
        parser = argparse.ArgumentParser(add_help=False)
        import_module(f"pytest_webagent.cli.{name}").add_arguments(parser)
        for each in parser._actions:
            yield f"webagent {name} {' '.join(each.option_strings) or each.dest.upper()}"


async def over_mcp():
    server = server_for(Jobs(Settings({}, FrontEnd.COMMAND)))
    lines = [f"resource {each.uri_template}" for each in await server.list_resource_templates()]
    for tool in await server.list_tools():
        required = tool.input_schema.get("required", ())
        names = (name + "=" * (name not in required) for name in tool.input_schema["properties"])
        lines.append(f"tool {tool.name}({', '.join(names)})")
    return lines


async def in_the_code():
    return [*python(), *in_toolkit(), *in_pytest(), *named_parts(), *commands(), *await over_mcp()]


def documented(lines):
    """The lines whose name, or one of whose flags, is a word of the user docs."""
    words = set(re.findall(r"[\w-]+", " ".join(page.read_text() for page in USER_DOCS).lower()))
    for line in lines:
        names = re.findall(r"[\w-]+", re.split(r"\(| = ", line.lower())[0])
        flags = [name for name in names if name.startswith("-")]
        if not words.isdisjoint(flags or names[-1:]):
            yield line


async def test_what_the_docs_show_is_pinned_and_keeps_working():
    pinned, found = set(PINNED.read_text().splitlines()), await in_the_code()
    assert pinned - set(found) == set(), "programs that follow the docs rely on these"
    assert set(documented(found)) - pinned == set(), "the docs show these, so pin them"


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in documented(asyncio.run(in_the_code()))))
