"""Where a person's own data is kept."""

import os
import sys
from pathlib import Path


def data_folder() -> Path:
    usual = {"darwin": "Library/Application Support", "win32": "AppData/Local"}
    base = os.environ.get("XDG_DATA_HOME")
    if not base and os.name == "nt":
        base = os.environ.get("LOCALAPPDATA")
    folder = Path(base) if base else Path.home() / usual.get(sys.platform, ".local/share")
    return folder / "pytest-webagent"
