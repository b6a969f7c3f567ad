"""The agent `command:...`: any program, started once for each episode."""

import asyncio
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, Any

from pytest_webagent.cassettes import Cassette, unrecorded
from pytest_webagent.cassettes.routing import current
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.core.model import Image, Model
from pytest_webagent.core.spec import Spec
from pytest_webagent.core.task import Task
from pytest_webagent.core.text import printable
from pytest_webagent.models.prompt import encoded

COMMAND = re.compile(r"\s*command:\s*(.*?)\s*\Z", re.IGNORECASE | re.DOTALL)
"""Matches the name of a command agent. Its group is the command line."""
# Its input ends when this process does, even by SIGKILL, and it then kills its own process group.
_GROUP_LEADER = ("/bin/sh", "-c", "trap '' TERM HUP INT; read line; kill -s KILL 0")
_SECONDS_TO_EXIT = 2
_MOST_BYTES_KEPT = 1_000_000
_LAST_ERROR_LINES = 20


class CommandAgent:
    """Runs a program that reaches the browser over CDP or MCP, and models through the gateway."""

    line = ""
    roots: Sequence[Path] = ()

    def __init__(self, model: Model | None = None) -> None:
        self._model = model
        self.output: dict[str, bytes] = {}
        """The end of what the program wrote, as files for the trace."""

    @classmethod
    def named(cls, line: str, roots: Sequence[Path]) -> type:
        """A subclass for one command line, which runs in one of `roots`."""
        return type(cls.__name__, (cls,), {"line": line, "roots": tuple(roots)})

    @classmethod
    def check_settings(cls, model: object) -> None:
        cls._command()

    @classmethod
    def _command(cls) -> tuple[list[str], Path]:
        """The command's words, and its folder: the first root that has a file which it names."""
        try:
            words = [os.path.expanduser(word) for word in shlex.split(cls.line)]  # noqa: PTH111
        except ValueError as error:
            raise InputError(f"command:{cls.line} cannot be split into words: {error}") from None
        if not words:
            raise InputError("the agent command: names no program, as in 'command:node agent.js'")
        roots = cls.roots or [Path.cwd()]
        relative = [word for word in words if not os.path.isabs(word)]  # noqa: PTH117
        having = (r for r in roots for word in relative if os.path.isfile(r / word))  # noqa: PTH113
        folder, program = next(having, roots[0]), words[0]
        if not shutil.which(folder / program if "/" in program else program):
            where = f"from {folder}" if "/" in program else "on PATH"
            hint = ". No shell reads the command, so begin with `env`" if "=" in program else ""
            raise InputError(f"command:{cls.line}: no program {program} can be run {where}{hint}")
        return words, folder

    async def run(self, task: Task, page: Any, cdp_url: str, mcp_url: str) -> str | None:
        """Run the program to its end, and return the last line of its output."""
        model = Spec.parse(self._model.name).name if self._model else ""
        variables = {
            "WEBAGENT_GOAL": task.goal,
            "WEBAGENT_START_URL": page.url,
            "WEBAGENT_CDP_URL": cdp_url,
            "WEBAGENT_MCP_URL": mcp_url,
            "WEBAGENT_MAX_STEPS": str(task.max_steps),
            "WEBAGENT_FILES": json.dumps([str(Path(file).absolute()) for file in task.files]),
            "WEBAGENT_SECRETS": json.dumps(dict(task.secrets)),
            **({"WEBAGENT_MODEL": model.partition("/")[2] or model} if model else {}),
        }
        with (
            _saved(task.goal_images) as pictures,
            tempfile.TemporaryFile() as stdout,
            tempfile.TemporaryFile() as stderr,
        ):
            variables["WEBAGENT_GOAL_IMAGES"] = json.dumps(pictures)
            try:
                code = await self._run({**os.environ, **variables}, stdout, stderr)
            finally:
                self.output = {"stdout.txt": _end_of(stdout), "stderr.txt": _end_of(stderr)}
        said, errors = (_lines(text) for text in self.output.values())
        if code:
            how = f"exited with code {code}" if code > 0 else f"was ended by signal {-code}"
            lines = [f"the command {how}", *errors[-_LAST_ERROR_LINES:]]
            raise EpisodeStop(Ending.AGENT_CRASH, printable("\n".join(lines)))
        return said[-1].strip() if said else None

    async def _run(
        self, variables: dict[str, str], stdout: IO[bytes], stderr: IO[bytes]
    ) -> int | None:
        """Return the program's exit code, or None if one of its model calls was stopped."""
        words, folder = self._command()
        with _process_group() as group:
            try:
                # As for any process of an agent, the gateway's variables are added on the way.
                process = await asyncio.create_subprocess_exec(
                    *words,
                    cwd=folder,
                    env=variables,
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    process_group=group,
                )
            except (OSError, ValueError) as error:
                raise EpisodeStop(
                    Ending.AGENT_CRASH, f"{words[0]} did not start: {error}"
                ) from None
            gateway = cassette.gateway if isinstance(cassette := current(), Cassette) else None
            exited = asyncio.ensure_future(process.wait())
            ends: list[asyncio.Future[Any]] = [exited]
            ends += [asyncio.wrap_future(gateway.stopped)] if gateway else []
            try:
                await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
                code = process.returncode
            finally:
                _signal(group, signal.SIGTERM)
                try:
                    await asyncio.wait([exited], timeout=_SECONDS_TO_EXIT)
                finally:
                    with suppress(ProcessLookupError):
                        process.kill()  # It may have left the group.
        await exited
        if gateway:
            await asyncio.to_thread(gateway.finish_streams)
        return code


@contextmanager
def _saved(pictures: Sequence[Any]) -> Iterator[list[str]]:
    """Yield the paths of temporary files with these pictures, which are given as bytes."""
    with tempfile.TemporaryDirectory() if pictures else nullcontext("") as folder:
        paths = []
        for number, data in enumerate(pictures):
            kind = encoded(Image(data))[0].removeprefix("image/")
            paths.append(path := Path(folder, f"{number}.{kind}"))
            path.write_bytes(data)
        yield [*map(str, paths)]


@contextmanager
def _process_group() -> Iterator[int]:
    """Yield a new process group, which is killed when the block ends or this process does."""
    with unrecorded():
        leader = subprocess.Popen(
            _GROUP_LEADER,
            env={},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
    with leader:
        try:
            yield leader.pid
        finally:
            _signal(leader.pid, signal.SIGKILL)


def _signal(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


def _end_of(file: IO[bytes]) -> bytes:
    """The last whole lines of a file. A secret that was cut in two could not be masked."""
    start = max(os.fstat(file.fileno()).st_size - _MOST_BYTES_KEPT, 0)
    text = os.pread(file.fileno(), _MOST_BYTES_KEPT, start)
    return text.partition(b"\n")[2] if start else text


def _lines(output: bytes) -> list[str]:
    return [line for line in output.decode("utf-8-sig", "replace").split("\n") if line.strip()]
