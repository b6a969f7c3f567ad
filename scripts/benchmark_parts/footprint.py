"""What `pip install` puts on the disk."""

import subprocess
import tempfile
import venv
from pathlib import Path

PROJECT = Path(__file__).parents[2]
MB = 2**20


def measure(_):
    """MB of files that pip adds to a new environment, without extras"""
    with tempfile.TemporaryDirectory() as scratch:
        venv.create(scratch, with_pip=True, symlinks=True)
        before = _files(scratch)
        install = [Path(scratch, "bin", "python"), "-m", "pip", "install", "--quiet", PROJECT]
        subprocess.run(install, check=True)
        added = {path: size for path, size in _files(scratch).items() if path not in before}
    total = sum(added.values()) / MB
    compiled = sum(size for path, size in added.items() if path.suffix == ".pyc") / MB
    yield f"{total:.0f}, of which {compiled:.0f} are compiled bytecode  (target under 400)"


def _files(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file() and not path.is_symlink())
    return {path: path.stat().st_size for path in paths}
