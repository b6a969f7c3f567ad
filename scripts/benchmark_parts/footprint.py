"""What `pip install` puts on the disk."""

import subprocess
import tempfile
import venv
from pathlib import Path

PROJECT = Path(__file__).parents[2]
MB = 2**20


def measure(_):
    """MB that pip adds to a new environment, without extras"""
    with tempfile.TemporaryDirectory() as scratch:
        venv.create(scratch, with_pip=True, symlinks=True)
        before = _files(scratch)
        install = [Path(scratch, "bin", "python"), "-m", "pip", "install", "--quiet", PROJECT]
        subprocess.run(install, check=True)
        added = {path: stat for path, stat in _files(scratch).items() if path not in before}
    total = sum(stat.st_size for stat in added.values()) / MB
    compiled = sum(stat.st_size for path, stat in added.items() if path.suffix == ".pyc") / MB
    on_disk = sum(stat.st_blocks * 512 for stat in added.values()) / MB
    yield f"{total:.0f} in files, of which {compiled:.0f} are bytecode  (target under 400)"
    yield f"{on_disk:.0f} in the disk's blocks"


def _files(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file() and not path.is_symlink())
    return {path: path.stat() for path in paths}
