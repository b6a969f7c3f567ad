"""Describe the machine, packages and git commit that a run was made with."""

import platform
import subprocess
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

_PACKAGES = ("pytest-webagent", "pytest", "playwright", "miniwob", "anthropic", "openai")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def versions() -> dict[str, str | None]:
    found = {name: version_of(name) for name in _PACKAGES}
    return {**found, "python": platform.python_version(), "os": platform.platform()}


def git_state(directory: Path) -> dict[str, object] | None:
    """A checkout's commit, branch, changed and untracked files, or None outside git."""
    commit = _git(directory, "rev-parse", "--verify", "HEAD")
    if commit is None:
        return None
    modified = (_git(directory, "diff", "--name-only", "HEAD") or "").splitlines()
    unknown = (
        "ls-files",
        "--others",
        "--exclude-standard",
        "--exclude=site-packages",
        "--full-name",
    )
    modified += (_git(directory, *unknown, "*.py") or "").splitlines()
    branch = _git(directory, "branch", "--show-current") or None
    return {"commit": commit, "branch": branch, "dirty": bool(modified), "modified": modified}


def version_of(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _git(directory: Path, *arguments: str) -> str | None:
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=directory, capture_output=True, timeout=10, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").strip()
