"""The `webagent` command. Suites are run by pytest; this does what lies around a run."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.settings import FrontEnd

# Each is a module here with `add_arguments(parser)` and `run(arguments) -> int`.
COMMANDS = {
    "init": "add a first task file, its settings and a CI workflow to a project",
    "setup": "get a browser, or a benchmark's task data",
    "doctor": "say what is there and what is missing",
    "list": "show the benchmarks and agents, or the tasks of a benchmark",
    "report": "build a viewer for one run or several, or watch a run as it goes on",
    "compare": "show how two runs differ, or the agents and models of one",
    "rescore": "grade a run's stored answers again",
    "export": "write a run as leaderboard answers, Playwright tests, training data or ATIF",
    "merge": "join the shards of a run",
    "journal": "add a run to a reproducibility journal",
    "run": "hand one goal, or a chain of them, to an agent",
    "chat": "talk to an agent while it works in a visible browser",
    "memory": "list or clear what is remembered of a site",
    "mcp": "serve the assistant to an MCP client, over standard input and output",
}
_WITH_SETTINGS = ("run", "chat", "mcp", "merge")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the `webagent` command, and return its exit code."""
    words = [*(sys.argv[1:] if argv is None else argv)]  # Here `list` may be the command's module.
    parser = argparse.ArgumentParser(prog="webagent", description=__doc__)
    parser.add_argument("--version", action="version", version=version("pytest-webagent"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        if words[:1] == [name]:  # Only the chosen command's imports are paid for.
            module = import_module(f"{__name__}.{name}")
            module.add_arguments(command)
            command.set_defaults(handler=module.run)
    arguments = parser.parse_args(words)
    try:
        return int(arguments.handler(arguments))
    except BrokenPipeError:  # As in `webagent list | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (InputError, EpisodeStop, OSError) as error:
        # The other commands have no settings of their own, and advise on a run of pytest.
        front_end = FrontEnd.COMMAND if arguments.command in _WITH_SETTINGS else FrontEnd.PYTEST
        print(f"webagent {arguments.command}: {front_end.spell(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
