"""`webagent doctor`: what is there, what is missing, and how to get it."""

import argparse
import os
import re
from collections.abc import Callable, Iterator
from importlib import metadata

from pytest_webagent.benchmarks.miniwob import pages
from pytest_webagent.benchmarks.osworld import INTERPRETER as OSWORLD
from pytest_webagent.bridge.interpreter import AGENTLAB, BROWSERGYM
from pytest_webagent.cli.probe import add_browser_arguments, working_browser
from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.models.providers import PROVIDERS
from pytest_webagent.results.provenance import version_of, versions
from pytest_webagent.settings import FrontEnd

_PACKAGE = "pytest-webagent"
_OF_AN_EXTRA = re.compile(r"""([\w.-]+).*; *extra == ["']([\w-]+)["']""")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_browser_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    installed = versions()
    needs: dict[str, Callable[[], str]] = {
        "python": lambda: f"{installed.pop('python')} on {installed.pop('os')}",
        "packages": lambda: ", ".join(f"{k} {v or 'missing'}" for k, v in installed.items()),
        "browser": lambda: working_browser(arguments),
        "miniwob": lambda: f"{len(pages.task_names())} tasks",
    }
    healthy = True
    for name, probe in needs.items():
        try:
            print(f"ok       {name:<10}{probe()}")
        except (InputError, EpisodeStop) as error:
            print(f"MISSING  {name:<10}{FrontEnd.PYTEST.spell(str(error))}")
            healthy = False
    variables = sorted({name for provider in PROVIDERS.values() for name in provider.key_variables})
    if present := [name for name in variables if os.environ.get(name)]:
        print(f"ok       {'keys':<10}{', '.join(present)}")
    else:
        print(f"-        {'keys':<10}none set; only a hosted model needs one")
    for name, found, text in (*_extras(), *_environments()):
        print(f"{'ok' if found else '-':<9}{name:<9} {text}")
    return 0 if healthy else 1


def _extras() -> Iterator[tuple[str, bool, str]]:
    whole: dict[str, bool] = {}
    for requirement in metadata.requires(_PACKAGE) or ():
        if (found := _OF_AN_EXTRA.match(requirement)) and found[2] != "dev":
            whole[found[2]] = whole.get(found[2], True) and version_of(found[1]) is not None
    if installed := [extra for extra in whole if whole[extra]]:
        yield "extras", True, ", ".join(installed)
    if absent := [extra for extra in whole if not whole[extra]]:
        yield "extras", False, f"{', '.join(absent)}: pip install '{_PACKAGE}[NAME]'"


def _environments() -> Iterator[tuple[str, bool, str]]:
    for interpreter in (BROWSERGYM, AGENTLAB, OSWORLD):
        try:
            yield "bridge", True, f"{interpreter.name} runs on {interpreter.python()}"
        except InputError as error:
            yield "bridge", False, str(error)
