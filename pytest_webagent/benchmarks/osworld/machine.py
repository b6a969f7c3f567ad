"""OSWorld's virtual machine, started for a process's first episode and kept for the next."""

import asyncio
import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from pytest_webagent.benchmarks.datafile import Config
from pytest_webagent.bridge.interpreter import Interpreter
from pytest_webagent.bridge.worker import ScriptError, Worker
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.core.folders import cache_folder

START_SECONDS = 3600  # The first start downloads the disk image.
TASK_SECONDS = 900
STEP_SECONDS = 300
_STOP_SECONDS = 120  # A machine in the cloud that is left running costs money.
_CHANGED_IN_PLACE = ("vmware", "virtualbox")


class Waits(NamedTuple):
    """The fixed waits of upstream's protocol, in seconds. A desktop never says when it is idle."""

    start: float
    action: float
    grade: float


class Machine:
    """An OSWorld virtual machine, controlled through desktop-env in a worker process."""

    def __init__(
        self,
        interpreter: Interpreter,
        root: Path,
        options: Mapping[str, Any],
        waits: Waits,
        *,
        tree: bool,
    ) -> None:
        self._interpreter, self._root, self._options = interpreter, str(root), options
        self._waits, self._tree = waits, tree
        script = Path(__file__).with_name("script.py")
        self._worker = Worker(interpreter, script, grace_seconds=_STOP_SECONDS)
        self._lock: FileLock | None = None

    def lacks(self, evaluators: Sequence[str]) -> set[str]:
        """Return the evaluators that the installed desktop-env lacks. No machine is started."""
        try:
            arguments = {"root": self._root, "names": evaluators}
            return set(self._worker.call("lacks", arguments, seconds=STEP_SECONDS))
        except EpisodeStop as stop:
            cause = f"{stop.kind}: {stop.text}" if isinstance(stop, ScriptError) else stop
            raise InputError(
                f"osworld: desktop-env does not load in {self._interpreter.python()} ({cause}). "
                f"Run `{self._interpreter.command}`, or name another in "
                f"{self._interpreter.variable}."
            ) from None
        finally:
            self._worker.stop()

    async def begin(self, config: Config) -> None:
        """Start the machine if needed, and reset it to the start of a task."""
        if not self._worker.alive:
            await self._start()
        await self._worker.acall("reset", {"config": config}, seconds=TASK_SECONDS)
        await asyncio.sleep(self._waits.start)

    async def capture(self) -> tuple[bytes, str]:
        """Return a screenshot of the desktop, and its accessibility tree as XML."""
        picture, xml = await self._worker.acall(
            "capture", {"tree": self._tree}, seconds=STEP_SECONDS
        )
        if picture is None or xml is None:
            missing = "screenshot" if picture is None else "accessibility tree"
            raise EpisodeStop(Ending.SITE, f"the virtual machine gave no {missing}")
        return picture, xml

    async def run(self, command: str) -> None:
        arguments = {"command": command, "pause": self._waits.action}
        await self._worker.acall("step", arguments, seconds=STEP_SECONDS + self._waits.action)

    async def wait_before_grading(self) -> None:
        await asyncio.sleep(self._waits.grade)

    async def score(self, *, gave_up: bool) -> float:
        """Run the task's evaluator, and return its score."""
        if gave_up:
            await self.run("FAIL")
        return float(
            await self._worker.acall("evaluate", seconds=TASK_SECONDS, blame=Ending.GRADER)
        )

    async def _start(self) -> None:
        self._claim()
        try:
            arguments = {"root": self._root, "options": self._options}
            await self._worker.acall("start", arguments, seconds=START_SECONDS)
        except ScriptError as error:
            await asyncio.to_thread(self._worker.stop)
            raise EpisodeStop(
                Ending.SITE,
                f"{self._options['provider_name']} did not start the virtual machine "
                f"({error.kind}: {error.text}). Check the settings provider and vm.",
                fatal=True,
            ) from None

    def _claim(self) -> None:
        """Lock a machine that is changed in place, so that two processes cannot undo each other."""
        vm = self._options["path_to_vm"]
        if self._lock or not vm or self._options["provider_name"] not in _CHANGED_IN_PLACE:
            return
        path = cache_folder() / "osworld" / f"{hashlib.sha256(vm.encode()).hexdigest()[:16]}.lock"
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._lock = FileLock(path, thread_local=False).acquire(timeout=0).lock
        except Timeout:
            message = f"{vm} is in use. Leave out -n, or leave out vm so that each gets its own."
            raise EpisodeStop(Ending.SITE, message, fatal=True) from None
