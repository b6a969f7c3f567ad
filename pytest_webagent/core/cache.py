"""Where downloads and environments are kept between runs."""

import os
from pathlib import Path

CACHE_VARIABLE = "PYTEST_WEBAGENT_CACHE"


def cache_folder() -> Path:
    if named := os.environ.get(CACHE_VARIABLE):
        return Path(named).expanduser().absolute()
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return (Path(base) if base else Path.home() / ".cache") / "pytest-webagent"
