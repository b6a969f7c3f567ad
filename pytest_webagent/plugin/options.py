"""The settings as pytest's options and ini keys, and bad input as pytest's usage error."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pytest

from pytest_webagent.settings import FrontEnd, Settings

SETTINGS: pytest.StashKey[Settings] = pytest.StashKey()
"""On the config: the settings of the command line, the variables and the ini file."""
spell = FrontEnd.PYTEST.spell


def add_options(parser: pytest.Parser) -> None:
    """Add a flag and an ini key for each setting."""
    group = parser.getgroup("webagent", "web agents")
    for setting in Settings.offered_by(FrontEnd.PYTEST):
        flag, help = FrontEnd.PYTEST.flag(setting.name), setting.help.replace("%", "%%")
        if setting.metavar:
            action = "append" if setting.repeatable else "store"
            group.addoption(flag, action=action, metavar=setting.metavar, help=help)
        else:
            group.addoption(flag, action="store_true", default=None, help=help)
        kind: Any = "linelist" if setting.repeatable else str | bool | int | float
        parser.addini(setting.ini_key, f"Default for {flag}", kind, default=None)


def settings_of(config: pytest.Config) -> Settings:
    """Read the settings. A flag beats a variable, and a variable beats the ini file."""
    here, offered = config.invocation_params.dir, Settings.offered_by(FrontEnd.PYTEST)
    flags = {each.name: config.getoption(each.ini_key) for each in offered}
    given = Settings.read(FrontEnd.PYTEST, flags, here).values
    ini_folder = config.inipath.parent if config.inipath else here
    values = {}
    for each in offered:
        if each.name in given:
            values[each.name] = given[each.name]
        elif (ini := config.getini(each.ini_key)) not in (None, "", []):
            values[each.name] = each.read(ini, each.ini_key, ini_folder)
    return Settings(values)


def runs_nothing(config: pytest.Config) -> bool:
    """Whether pytest was asked only to list or set up, as with `--collect-only`."""
    # Each comes from a plugin of pytest's that `-p no:...` can turn off.
    modes = ("collectonly", "setuponly", "showfixtures", "show_fixtures_per_test", "cacheshow")
    return any(config.getoption(mode, False) for mode in modes)


@contextmanager
def usage_errors() -> Iterator[None]:
    """Turn an InputError of the block into pytest's usage error, which shows no traceback."""
    try:
        yield
    except Exception as error:
        from pytest_webagent.core.errors import InputError

        if isinstance(error, InputError):
            raise pytest.UsageError(f"webagent: {spell(str(error))}") from None
        raise
