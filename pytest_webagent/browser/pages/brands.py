"""Find an everyday browser by its name, on Linux, macOS or Windows."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_webagent.browser.pages.discovery import Location, find_browser
from pytest_webagent.core.errors import InputError, setting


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
