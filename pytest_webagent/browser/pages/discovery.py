"""Find a browser without starting one: by path, URL or brand, in Playwright's folder or on PATH."""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from pytest_webagent.core.errors import InputError, setting
from pytest_webagent.core.folders import user_path

_SHELLS = ("chromium-headless-shell", "chrome-headless-shell")
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_PLAYWRIGHT_FILES = {
    "chromium-headless-shell": ("*/chrome-headless-shell", "*/headless_shell", "*/*shell.exe"),
    "chromium": ("*/chrome", "*/chrome.exe", "*/*.app/Contents/MacOS/*"),
}


@dataclass(frozen=True)
class Location:
    """A browser that can be started or connected to."""

    address: str
    """An executable's path, or the URL of a running browser."""
    origin: str
    """How the browser was found, such as "PATH", or the name of its brand."""

    @property
    def is_remote(self) -> bool:
        return self.address.startswith(("http://", "https://", "ws://", "wss://"))


def find_browser(given: str | None = None, *, headed: bool = False) -> Location:
    """Return the browser that `given` names, or else the best Chromium that is installed."""
    if given:
        if (location := Location(given, "the setting")).is_remote:
            return location
        if path := shutil.which(str(user_path(given))):
            return Location(str(Path(path).absolute()), "the setting")
        raise InputError(
            f"{setting('browser')}: {given!r} is not an executable file or a URL. "
            "Correct it, or leave it out and run `webagent setup` to get a browser."
        )
    for location in _candidates(headed):
        return location
    raise InputError(
        f"no Chromium{' with a window' if headed else ''} was found. "
        f"Run `webagent setup{' --headed' if headed else ''}` to get one, "
        f"or name yours with {setting('browser', 'PATH')}."
    )


def _candidates(headed: bool) -> Iterator[Location]:
    """Yield the installed browsers, the best first."""
    # The headless shell comes first where it will do: it opens a page in under half the time.
    for name in ("chromium",) if headed else _PLAYWRIGHT_FILES:
        for folder in _playwright_folders(name):
            for pattern in _PLAYWRIGHT_FILES[name]:
                for file in sorted(folder.glob(pattern)):
                    yield Location(str(file), "Playwright")
    for name in _BROWSERS if headed else _SHELLS + _BROWSERS:
        if path := shutil.which(name):
            yield Location(path, "PATH")


def _playwright_folders(name: str) -> Iterator[Path]:
    """Yield the folders in which Playwright installs the browser called `name`."""
    # Asking Playwright would start its driver, which takes longer than a whole episode.
    spec = find_spec("playwright")
    if spec is None or spec.origin is None:
        return
    package = Path(spec.origin).parent / "driver" / "package"
    for entry in json.loads((package / "browsers.json").read_bytes())["browsers"]:
        if entry["name"] == name:
            yield _playwright_cache(package) / f"{name.replace('-', '_')}-{entry['revision']}"


def _playwright_cache(package: Path) -> Path:
    """Return the folder of Playwright's browsers, by Playwright's own rules."""
    if chosen := os.environ.get("PLAYWRIGHT_BROWSERS_PATH"):
        return package / ".local-browsers" if chosen == "0" else Path(chosen).absolute()
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Caches" / "ms-playwright"
    variable, default = (
        ("LOCALAPPDATA", "AppData/Local") if os.name == "nt" else ("XDG_CACHE_HOME", ".cache")
    )
    return Path(os.environ.get(variable) or Path.home() / default) / "ms-playwright"


class Brand(NamedTuple):
    """Where one make of browser is installed, on each operating system."""

    commands: tuple[str, ...]
    application: str
    """The name of both the macOS bundle and the program in it."""
    windows: tuple[str, ...]
    """The program's paths on Windows, relative to a folder such as Program Files."""


BRANDS = {
    "chrome": Brand(
        ("google-chrome", "google-chrome-stable", "chrome"),
        "Google Chrome",
        ("Google/Chrome/Application/chrome.exe",),
    ),
    "chromium": Brand(
        ("chromium", "chromium-browser"), "Chromium", ("Chromium/Application/chrome.exe",)
    ),
    "edge": Brand(
        ("microsoft-edge", "microsoft-edge-stable"),
        "Microsoft Edge",
        ("Microsoft/Edge/Application/msedge.exe",),
    ),
    "brave": Brand(
        ("brave-browser", "brave-browser-stable", "brave"),
        "Brave Browser",
        ("BraveSoftware/Brave-Browser/Application/brave.exe",),
    ),
    "vivaldi": Brand(
        ("vivaldi", "vivaldi-stable"), "Vivaldi", ("Vivaldi/Application/vivaldi.exe",)
    ),
    "opera": Brand(("opera",), "Opera", ("Programs/Opera/opera.exe", "Opera/opera.exe")),
}


def find_everyday_browser(given: str | None, *, headed: bool, lasting: bool) -> Location:
    """Find the browser for a person's own use. `given` is a brand, a path or a URL.

    With a `lasting` profile, the same browser is chosen whether it is shown or not.
    """
    if given and (name := given.lower()) in BRANDS:
        for path in _installed(BRANDS[name]):
            return Location(path, name)
        raise InputError(f"{setting('browser')}: {given!r} is not installed. Give its path.")
    if given:
        return find_browser(given)
    found = (Location(path, name) for name, brand in BRANDS.items() for path in _installed(brand))
    everyday = next(found, None)
    if everyday and lasting:
        return everyday
    try:
        return find_browser(headed=headed or lasting)
    except InputError:
        if everyday is None:
            raise
        return everyday


def _installed(brand: Brand) -> Iterator[str]:
    """Yield the path of each installed program of a browser brand."""
    places: list[Path] = []
    if sys.platform == "darwin":
        program = f"Applications/{brand.application}.app/Contents/MacOS/{brand.application}"
        places = [Path("/", program), Path.home() / program]
    elif sys.platform == "win32":
        roots = map(os.environ.get, ("LOCALAPPDATA", "PROGRAMFILES", "PROGRAMFILES(X86)"))
        places = [Path(root, file) for root in roots if root for file in brand.windows]
    yield from (str(place) for place in places if place.is_file())
    yield from filter(None, map(shutil.which, brand.commands))
