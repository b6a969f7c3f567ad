"""The settings as flags of the `webagent` command."""

import argparse
from typing import Any

from pytest_webagent.settings import FrontEnd, Settings
from pytest_webagent.settings.setting import Setting


def add_setting(parser: Any, setting: Setting[Any], also: str | None = None) -> None:
    """Add a setting's flag to an argument parser or group, with `also` as another spelling."""
    flags, help = (
        [FrontEnd.COMMAND.flag(setting.name), *filter(None, [also])],
        setting.help.replace("%", "%%"),
    )
    if setting.metavar:
        action = "append" if setting.repeatable else "store"
        parser.add_argument(*flags, action=action, metavar=setting.metavar, help=help)
    else:
        switch: Any = "store_true" if also else argparse.BooleanOptionalAction
        parser.add_argument(*flags, action=switch, default=None, help=help)


def add_settings(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `run`, `chat` and `mcp` share."""
    offered = Settings.offered_by(FrontEnd.COMMAND)
    explicit = ", ".join(FrontEnd.COMMAND.flag(each.name) for each in offered if each.explicit)
    note = f"Each --some-name is also the variable PYTEST_WEBAGENT_SOME_NAME, but for {explicit}."
    group = parser.add_argument_group("settings", note)
    for setting in offered:
        add_setting(group, setting)


def add_secrets(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--secret",
        action="append",
        metavar="NAME",
        help="Let the agent type this environment variable, as {{NAME}}, without seeing it.",
    )


def settings_from(arguments: argparse.Namespace) -> Settings:
    """The settings of the parsed flags, the variables and `.env`."""
    from pytest_webagent.assistant.settings import read_settings  # `merge` has no use for it.

    names = (each.name for each in Settings.offered_by(FrontEnd.COMMAND))
    return read_settings({name: getattr(arguments, name) for name in names})
