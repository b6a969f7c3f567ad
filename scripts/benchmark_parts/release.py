"""Whole commands, start-up included, beside the same commands of release 0.1.0."""

import compileall
import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmark_parts.running import PROJECT, Pytest

RELEASE = "d7983e9"
ITS_LIBRARY = "webcolors<26.12"  # Later versions name colours otherwise than its cassettes.
MODEL = "openai/HuggingFaceTB/SmolLM2-360M-Instruct,temperature=0,max_tokens=24"


def workers(options):
    """seconds for all of MiniWoB with the reference agent"""
    settings = {"steps": False, "browser": options.browser}
    with _released() as source:
        old = Pytest("-n8", source=source, **settings)
    eight, two = Pytest("-n8", **settings), Pytest("-n2", **settings)
    if _digests(eight) != _digests(two):
        sys.exit("-n 8 and -n 2 did not play the same episodes.")
    yield f"0.1.0 -n 8 {old.seconds:5.1f}"
    yield f"-n 2       {two.seconds:5.1f}"
    yield (
        f"-n 8       {eight.seconds:5.1f}, {eight.seconds / two.seconds:.2f} of -n 2 (target 1.2), "
        f"{eight.seconds / old.seconds:.2f} of 0.1.0 (target 0.5)"
    )


def replay(options):
    """seconds for the README's replay of 125 cassettes, each version with its own"""

    def seconds(root, source=None):
        files = {"cassettes": root / "cassettes", "baseline": root / "cassettes/baseline.json"}
        settings = {"model": MODEL, "browser": options.browser, **files}
        return Pytest("-n2", source=source, steps=False, **settings).seconds

    with _released() as source:
        old = seconds(source, source)
    new = seconds(PROJECT)
    yield f"0.1.0 {old:5.1f}"
    yield f"now   {new:5.1f}, {new / old:.2f} of 0.1.0 (target 0.5)"


@contextlib.contextmanager
def _released():
    """A folder with the release's package, compiled as pip would, and its cassettes."""
    with tempfile.TemporaryDirectory() as scratch:
        files = ["git", "archive", RELEASE, "pytest_webagent", "cassettes"]
        archive = subprocess.check_output(files, cwd=PROJECT)
        subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"]
        subprocess.run([*install, scratch, ITS_LIBRARY], check=True, capture_output=True)
        compileall.compile_dir(scratch, quiet=1)
        yield Path(scratch)


def _digests(run):
    return {each["id"]: (each["outcome"], each["digest"]) for each in run.episodes}
