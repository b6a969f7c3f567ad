"""The assistant's settings: from its keywords or flags, from variables, and from `.env`."""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from dotenv import dotenv_values

from pytest_webagent.core.errors import EpisodeStop, InputError, unknown
from pytest_webagent.models.access import is_own_or_local
from pytest_webagent.models.providers import PROVIDERS
from pytest_webagent.settings import FrontEnd, Settings

_MODEL_VARIABLES = ("PYTEST_WEBAGENT_MODEL", "PYTEST_WEBAGENT_JUDGE_MODEL")
_BASE_URL = "PYTEST_WEBAGENT_BASE_URL"


def read_settings(given: Mapping[str, object]) -> Settings:
    """The assistant's settings. A `given` value that is not None beats a variable, then `.env`."""
    load_env_file()
    known = [each.name for each in Settings.offered_by(FrontEnd.COMMAND)]
    if strays := given.keys() - set(known):
        raise InputError(unknown("setting", min(strays), known))
    return Settings.read(FrontEnd.COMMAND, given, Path())


@contextlib.contextmanager
def input_errors() -> Iterator[None]:
    """Raise what goes wrong in the block as an InputError that names the assistant's flags."""
    try:
        yield
    except (InputError, EpisodeStop) as error:
        raise InputError(FrontEnd.COMMAND.spell(str(error))) from None


def load_env_file(path: Path = Path(".env")) -> None:
    """Set the variables of `.env` that are not set yet. It may not redirect a key that it lacks."""
    if not path.is_file():  # A folder of that name is a virtualenv.
        return
    try:
        read = dotenv_values(path, encoding="utf-8-sig")
        values = {name: value for name, value in read.items() if value is not None}
        new = {name: value for name, value in values.items() if name not in os.environ}
        for address, key in _destinations(new):
            if os.environ.get(key, "").strip() and os.environ[key] != values.get(key):
                raise InputError(
                    f"{path}: {address} would send the {key} of your environment to an address "
                    "that only this file names. Set both in the file, or both in the environment."
                )
        os.environ.update(new)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from None


def _destinations(new: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each of the file's variables that names a server, with a key that the server would get."""
    for provider in PROVIDERS.values():
        url = new.get(provider.url_variable, "").strip()
        if url and not is_own_or_local(url, provider):
            yield from ((provider.url_variable, key) for key in provider.key_variables)
    addresses = [_BASE_URL, *(provider.url_variable for provider in PROVIDERS.values())]
    for name in _MODEL_VARIABLES:
        if key := re.search(r"key_env\s*=\s*(\w+)", model := new.get(name, "")):
            named = [name] if "base_url" in model else [each for each in addresses if each in new]
            yield from ((each, key[1]) for each in named)
