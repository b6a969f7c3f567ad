"""The flags that `run`, `chat` and `mcp` share."""

import argparse
from dataclasses import fields

from pytest_webagent.assistant.settings import Settings, flag_of


def add_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "settings",
        "But for --approve and --out, each --some-name is PYTEST_WEBAGENT_SOME_NAME too.",
    )
    for setting in fields(Settings):
        flag, metavar, help = flag_of(setting.name), *map(setting.metadata.get, ("metavar", "help"))
        if metavar:
            action = "append" if isinstance(setting.default, tuple) else "store"
            group.add_argument(flag, action=action, metavar=metavar, help=help)
        else:
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=help)


def add_secrets(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--secret",
        action="append",
        metavar="NAME",
        help="Let the agent type this environment variable, as {{NAME}}, without seeing it.",
    )


def settings_from(arguments: argparse.Namespace) -> Settings:
    """It reads `.env` first."""
    return Settings.of({each.name: getattr(arguments, each.name) for each in fields(Settings)})
