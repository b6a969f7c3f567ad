"""`webagent setup`: a benchmark's data, or a browser from Playwright or the system."""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from pytest_webagent.bridge.interpreter import AGENTLAB
from pytest_webagent.browser.pages.discovery import find_browser
from pytest_webagent.cli.probe import add_browser_arguments, working_browser
from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.core.spec import Spec
from pytest_webagent.runner.registry import find_benchmark

_DOWNLOAD_SECONDS = 600
_FONTS = ("fonts-liberation",)  # Arial and its kin, with the same widths.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "benchmark",
        nargs="?",
        help="fetch its task data or environment (or agentlab's), not a browser",
    )
    add_browser_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    if (arguments.benchmark or "").lower().partition(":")[0] == AGENTLAB.name:
        for line in AGENTLAB.set_up():
            print(line, flush=True)
        return 0
    return _get_data(arguments.benchmark) if arguments.benchmark else _get_browser(arguments)


def _get_data(name: str) -> int:
    """Have a benchmark fetch its data, through its `set_up` method if it has one."""
    benchmark = find_benchmark(Spec.parse(name), {}, [Path.cwd()])
    for line in getattr(benchmark, "set_up", tuple)() or ():
        print(line, flush=True)
    splits = ", ".join(f"{split} {len(names)}" for split, names in benchmark.splits.items())
    print(f"Ready: {benchmark.name}. Tasks by split: {splits}")
    return 0


def _get_browser(arguments: argparse.Namespace) -> int:
    """Try one way to install a browser after another, until one starts."""
    attempts = _attempts(arguments.headed)
    while True:
        try:
            print(f"Ready: {working_browser(arguments)}")
            return 0
        except (InputError, EpisodeStop):
            if arguments.browser:  # No download would mend a wrong setting.
                raise
        if (commands := next(attempts, None)) is None:
            raise InputError(
                "no browser could be installed. Install Chromium or Chrome yourself, and put it "
                "on PATH or name it with --webagent-browser=PATH."
            )
        for command in commands:
            print(f"$ {shlex.join(command)}", flush=True)
            try:
                subprocess.run(command, timeout=_DOWNLOAD_SECONDS, check=False)
            except subprocess.TimeoutExpired:
                break


def _attempts(headed: bool) -> Iterator[list[list[str]]]:
    """The ways to install a browser, each as its commands, the least intrusive first."""
    playwright = [sys.executable, "-m", "playwright"]
    yield [[*playwright, "install", "chromium" if headed else "chromium-headless-shell"]]
    if sys.platform != "linux":
        return
    try:
        downloaded = find_browser(headed=headed).origin == "Playwright"
    except InputError:
        downloaded = False
    if downloaded:  # It is there and does not start: system libraries are missing.
        yield [[*playwright, "install-deps", "chromium"]]
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if sudo and not shutil.which("sudo"):
        return
    if shutil.which("apt-get"):
        install = [*sudo, "apt-get", "install", "-y", "--no-install-recommends"]
        if not headed:
            yield [[*sudo, "apt-get", "update"], [*install, "chromium-headless-shell", *_FONTS]]
        yield [[*sudo, "apt-get", "update"], [*install, "chromium", *_FONTS]]
    for manager, *words in (
        ("dnf", "install", "-y"),
        ("apk", "add"),
        ("pacman", "-S", "--noconfirm"),
    ):
        if shutil.which(manager):
            yield [[*sudo, manager, *words, "chromium"]]
