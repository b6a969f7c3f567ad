"""WebArena-Infinity: tasks on 13 generated applications, from the user's clone of upstream."""

import subprocess
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from pytest_webagent.benchmarks.datafile import Config, read_json
from pytest_webagent.benchmarks.webarena_infinity.task import InfinityTask
from pytest_webagent.core.errors import InputError, setting
from pytest_webagent.core.folders import user_path
from pytest_webagent.core.selection import repeats_of

REPOSITORY = "https://github.com/web-arena-x/webarena-infinity"
COMMIT = "1ca77813bf8d8e4011aa3fb1f740f70d78bd522d"
UNPUBLISHED = ("elation-patient-communication", "figma-slides", "figma-text-and-typography")
"""The applications that upstream's published scores leave out."""
DIFFICULTIES = ("easy", "medium", "hard")
_FIELDS = ("id", "difficulty", "instruction", "verify")
_HOW_TO_CLONE = (
    f"Run `git clone {REPOSITORY} && git -C webarena-infinity checkout {COMMIT}`, "
    f"and pass {setting('data', 'webarena-infinity')}"
)


class WebArenaInfinity:
    """1,260 tasks on mail, GitLab, accounting and health-record applications, with no Docker."""

    name = "webarena-infinity"

    def __init__(self, data: str | None = None, any_commit: bool = False) -> None:
        self._data, self._any_commit = data, any_commit

    @property
    def splits(self) -> Mapping[str, Sequence[str]]:
        """The published tasks, all tasks, published ones by difficulty, and each application."""
        by_application: dict[str, list[str]] = {}
        for name in self._configs:
            by_application.setdefault(name.partition("/")[0].lower(), []).append(name)
        published = [name for name in self._configs if name.partition("/")[0] not in UNPUBLISHED]
        by_difficulty = {
            level: [name for name in published if self._configs[name]["difficulty"] == level]
            for level in DIFFICULTIES
        }
        return {"published": published, "all": [*self._configs]} | by_difficulty | by_application

    def tasks(self, names: Sequence[str], seeds: Sequence[int] | str | None) -> list[InfinityTask]:
        return [
            InfinityTask.of(self._apps / name.partition("/")[0], self._configs[name], seed)
            for name in names
            for seed in repeats_of(seeds, self.name)
        ]

    @cached_property
    def _apps(self) -> Path:
        """The clone's folder of applications. A clone at another commit is refused."""
        if not self._data:
            raise InputError(f"{self.name} needs a clone of its repository. {_HOW_TO_CLONE}")
        clone = user_path(self._data).resolve()
        if not any(clone.glob("apps/*/real-tasks.json")):
            raise InputError(f"{clone} has no apps/*/real-tasks.json. {_HOW_TO_CLONE}")
        if not self._any_commit and (commit := _commit_of(clone)) not in (None, COMMIT):
            raise InputError(
                f"{clone} is at commit {commit}, whose tasks may differ from the published ones. "
                f"Run `git checkout {COMMIT}` there, or pass "
                f"{setting('benchmark', f'{self.name},any_commit=true')}"
            )
        return clone / "apps"

    @cached_property
    def _configs(self) -> Mapping[str, Config]:
        """Each task's entry in its application's file, by the name `APP/ID`."""
        return {
            f"{file.parent.name}/{config['id']}": config
            for file in sorted(self._apps.glob("*/real-tasks.json"), key=lambda f: f.parent.name)
            for config in _read_tasks(file)
        }


def _read_tasks(file: Path) -> list[Config]:
    """Read an application's tasks, and check that each is whole and has its verifier."""
    configs = read_json(file)
    if not isinstance(configs, list):
        raise InputError(f"{file} is not a list of tasks")
    for number, config in enumerate(configs, start=1):
        for key in _FIELDS:
            if not isinstance(config, dict) or not isinstance(config.get(key), str):
                raise InputError(f"{file}: task {number} has no text for {key!r}")
        if not (file.parent / config["verify"]).is_file():
            raise InputError(f"{file}: the verifier {config['verify']} is missing")
    return configs


def _commit_of(clone: Path) -> str | None:
    """The commit that is checked out, or None if git cannot tell, as in an unpacked archive."""
    command = ["git", f"--git-dir={clone / '.git'}", "rev-parse", "HEAD"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
