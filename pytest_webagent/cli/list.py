"""`webagent list`: the benchmarks and agents with their settings, or a benchmark's tasks."""

import argparse
import inspect
from pathlib import Path
from typing import Literal, get_args, get_origin

from pytest_webagent.core.errors import InputError
from pytest_webagent.core.spec import Spec, settings_of
from pytest_webagent.runner.registry import AGENTS, BENCHMARKS, find_benchmark


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("benchmark", nargs="?", help="list its tasks, each with its splits")


def run(arguments: argparse.Namespace) -> int:
    if arguments.benchmark:
        splits = find_benchmark(Spec.parse(arguments.benchmark), {}, [Path.cwd()]).splits
        members = {split: set(names) for split, names in splits.items() if split != "all"}
        for name in dict.fromkeys(name for names in splits.values() for name in names):
            print(f"{name}\t{','.join(s for s, names in members.items() if name in names)}")
        return 0
    for registry in (BENCHMARKS, AGENTS):
        print(f"{registry.kind.capitalize()}s")
        for name in sorted(registry.names()):
            try:
                source = registry.load(name)
            except InputError as error:
                print(f"  {name:<20}{error}")
                continue
            print(f"  {name:<20}{(inspect.getdoc(source) or '').partition(chr(10))[0]}")
            for key, parameter in settings_of(source).items():
                if key != "model":
                    print(f"  {'':<22}{key}={_described(parameter)}")
    return 0


def _described(parameter: inspect.Parameter) -> str:
    default = "..." if parameter.default is parameter.empty else parameter.default
    shown = str(default).lower() if default is None or isinstance(default, bool) else str(default)
    if get_origin(parameter.annotation) is Literal:
        return f"{shown}  ({', '.join(map(str, get_args(parameter.annotation)))})"
    return shown
