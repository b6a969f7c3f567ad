"""What the project costs apart from its runs: its installed size, and the time of its tests."""

import os
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

from benchmark_parts.running import PROJECT

_FOR_MINIWOB = ("gymnasium", "numpy", "numpy.libs", "selenium", "trio")


def size(_):
    """MB by `du` of a new environment after `pip install`, without extras"""
    with tempfile.TemporaryDirectory() as scratch:
        venv.create(scratch, with_pip=True, symlinks=True)
        install = [Path(scratch, "bin", "python"), "-m", "pip", "install", "--quiet", PROJECT]
        subprocess.run(install, check=True)
        [packages] = Path(scratch).glob("lib/*/site-packages")
        yield f"{_megabytes(scratch)}  (target 400)"
        yield f"of which Playwright {_megabytes(packages / 'playwright')}"
        yield f"and what miniwob requires {_megabytes(*(packages / n for n in _FOR_MINIWOB))}"


def tests(_):
    """seconds that `make test` takes"""
    started = time.time()
    done = subprocess.run(["make", "test"], cwd=PROJECT, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"The tests failed:\n{done.stdout[-4000:]}")
    yield f"{time.time() - started:.0f} on {os.cpu_count()} cores  (target 300 on 2)"


def _megabytes(*folders):
    total = subprocess.check_output(["du", "-smc", *folders], text=True).splitlines()[-1]
    return int(total.split()[0])
