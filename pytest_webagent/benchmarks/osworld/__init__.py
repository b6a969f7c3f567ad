"""OSWorld: tasks on an Ubuntu desktop in a virtual machine, through upstream's `desktop-env`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from pytest_webagent.benchmarks.osworld.examples import Examples, evaluators_of
from pytest_webagent.benchmarks.osworld.machine import Machine, Waits
from pytest_webagent.benchmarks.osworld.task import DesktopTask
from pytest_webagent.bridge.interpreter import Interpreter
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.folders import user_path
from pytest_webagent.core.selection import repeats_of
from pytest_webagent.core.task import Task

VERSION = "1.0.2"
INTERPRETER = Interpreter(
    "osworld", (f"desktop-env=={VERSION}",), versions=("3.11", "3.10"), settings=",data=CLONE"
)
Provider = Literal["docker", "vmware", "virtualbox", "aws", "azure", "aliyun", "volcengine"]


class OSWorld:
    """Tasks on an Ubuntu desktop, in a virtual machine that desktop-env starts and grades."""

    name = "osworld"

    def __init__(
        self,
        data: str | None = None,
        python: str | None = None,
        provider: Provider = "docker",
        vm: str | None = None,
        region: str | None = None,
        snapshot: str = "init_state",
        proxy: bool = False,
        tree: bool = True,
        start_wait: float = 60,
        action_wait: float = 2,
        grade_wait: float = 20,
    ) -> None:
        self._waits = Waits(start_wait, action_wait, grade_wait)
        if min(self._waits) < 0:
            raise InputError(f"{self.name}: a wait must be 0 seconds or more")
        if vm and provider in ("docker", "vmware", "virtualbox"):
            vm = str(user_path(vm).absolute())
            if not Path(vm).exists():
                raise InputError(f"{self.name}: vm={vm} does not exist")
        self._data, self._tree = data, tree
        self._interpreter = replace(INTERPRETER, named=python)
        self._options = {
            "provider_name": provider,
            "path_to_vm": vm,
            "region": region,
            "snapshot_name": snapshot,
            "enable_proxy": proxy,
        }

    def set_up(self) -> Iterator[str]:
        yield f"Have the tasks in {self._examples.folder}"
        yield from self._interpreter.set_up()

    @property
    def splits(self) -> Mapping[str, Sequence[str]]:
        return self._examples.splits

    def tasks(self, names: Sequence[str], seeds: Sequence[int] | str | None) -> list[DesktopTask]:
        return [
            DesktopTask(
                config["instruction"],
                # Never opened. The memory files a task under it, so each program has its own.
                f"http://{name.partition('.')[0]}.osworld.invalid",
                id=f"{self.name}/{name}",
                seed=seed,
                config=config,
                machine=self._machine,
            )
            for name, config in zip(names, map(self._examples.read, names), strict=True)
            for seed in repeats_of(seeds, self.name)
        ]

    def check_sites(self, tasks: Sequence[Task]) -> None:
        """Tasks can be newer than the package, and then name evaluators that it lacks."""
        needs = {t.id: evaluators_of(t.config) for t in tasks if isinstance(t, DesktopTask)}
        lacking = self._machine.lacks(sorted(set().union(*needs.values())))
        if stuck := [name for name, needed in needs.items() if needed & lacking]:
            raise InputError(
                f"{self.name}: desktop-env has no {', '.join(sorted(lacking)[:5])}, which "
                f"{len(stuck)} of the tasks need, such as {stuck[0]}. Leave those out, or install "
                f"your clone of OSWorld and name that Python in {self._interpreter.variable}."
            )

    @cached_property
    def _examples(self) -> Examples:
        return Examples.at(self._data)

    @cached_property
    def _machine(self) -> Machine:
        return Machine(
            self._interpreter, self._examples.home, self._options, self._waits, tree=self._tree
        )
