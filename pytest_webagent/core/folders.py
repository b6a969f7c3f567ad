"""Where things are kept between runs, and paths as a person writes them."""

import os
import time
from pathlib import Path

RUNS = "webagent-runs"


def user_path(given: str | os.PathLike[str]) -> Path:
    """Expand `~` in a path. As in a shell, `~name` stays as it is if there is no such user."""
    return Path(os.path.expanduser(given))  # noqa: PTH111


def new_run_path(base: Path) -> Path:
    """Return a path under `base` for a new run's folder, named by the time."""
    return base / RUNS / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"


def cache_folder() -> Path:
    """Return the folder for downloads and environments, which can all be fetched again."""
    if named := os.environ.get("PYTEST_WEBAGENT_CACHE"):
        return user_path(named).absolute()
    # Not platformdirs' cache folder, which is elsewhere on macOS and Windows.
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return (Path(base) if base else Path.home() / ".cache") / "pytest-webagent"


def data_folder() -> Path:
    """Return the folder for a person's own data, such as the memory file and browser profiles."""
    if base := os.environ.get("XDG_DATA_HOME"):  # platformdirs ignores it on Windows.
        return Path(base) / "pytest-webagent"
    from platformdirs import user_data_path  # pytest imports this module at every start.

    return user_data_path("pytest-webagent", appauthor=False)
