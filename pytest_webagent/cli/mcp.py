"""`webagent mcp`: offer the assistant to a client of the Model Context Protocol."""

import argparse
import asyncio
from importlib.util import find_spec

from pytest_webagent.cli.flags import add_settings, settings_from
from pytest_webagent.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser)
    parser.epilog = "Here --out is a folder of runs, in which each start of the server makes one."


def run(arguments: argparse.Namespace) -> int:
    if find_spec("mcp") is None:
        raise InputError("the MCP SDK is missing. Run `pip install 'pytest-webagent[mcp]'`.")
    from pytest_webagent.assistant.mcp.stdio import serve

    asyncio.run(serve(settings_from(arguments)))
    return 0
