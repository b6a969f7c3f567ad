"""The Python environment that upstream's packages run in: the user's own, or one that we make."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from pytest_webagent.core.errors import InputError
from pytest_webagent.core.folders import cache_folder, user_path

_PROGRAM = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
_STAMP = "webagent-requirements.txt"


@dataclass(frozen=True)
class Interpreter:
    """The Python environment that a worker runs in, and the means to create it."""

    name: str
    """The environment's name, as in `webagent setup NAME`."""
    requirements: tuple[str, ...]
    named: str | None = None
    """The user's own Python or environment, from the setting `python`."""
    versions: tuple[str, ...] = ("3.12", "3.11")
    """The Python versions that the requirements can be installed on."""
    settings: str = ""
    """The settings that `webagent setup` needs after the name, such as `,data=CLONE`."""

    @property
    def command(self) -> str:
        """The command that creates this environment."""
        return f"webagent setup {self.name}{self.settings}"

    @property
    def variable(self) -> str:
        """The environment variable in which a user can name their own Python instead."""
        return f"PYTEST_WEBAGENT_{self.name.upper().replace('-', '_')}_PYTHON"

    @property
    def folder(self) -> Path:
        return cache_folder() / "environments" / self.name

    @property
    def exists(self) -> bool:
        return bool(self._chosen) or self._is_made

    def python(self) -> str:
        """Return the path of the environment's Python, or raise an InputError on how to get one."""
        if chosen := self._chosen:
            # Not resolved: an environment's Python is a link, and is nothing without its place.
            path = user_path(shutil.which(chosen) or chosen).absolute()
            programs = [path / _PROGRAM, path / "python.exe", path]
            if program := next((each for each in programs if each.is_file()), None):
                return str(program)
            source = "python" if self.named else self.variable
            raise InputError(f"{source}={chosen} is neither a Python nor an environment's folder")
        if not self._is_made:
            raise InputError(
                f"{self.name} runs in a Python environment of its own. Make it with "
                f"`{self.command}`, or name yours in {self.variable}."
            )
        return str(self.folder / _PROGRAM)

    def set_up(self) -> Iterator[str]:
        """Create the environment unless there is one, and yield the lines to print."""
        if self._chosen:
            yield f"Using {self.python()} as it is: install upstream's packages there yourself"
            return
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder.with_suffix(".lock")):
            if not self._is_made:
                shutil.rmtree(self.folder, ignore_errors=True)
                for command in self._commands():
                    yield f"$ {shlex.join(command)}"
                    self._run(command)
                (self.folder / _STAMP).write_text(self._stamp)
        yield f"Have {', '.join(self.requirements)} in {self.folder}"

    @property
    def _chosen(self) -> str:
        return (self.named or os.environ.get(self.variable, "")).strip()

    @property
    def _stamp(self) -> str:
        return "".join(f"{each}\n" for each in self.requirements)

    @property
    def _is_made(self) -> bool:
        """Whether the environment is complete. Its stamp file is written only after the install."""
        stamp = self.folder / _STAMP
        is_whole = stamp.is_file() and (self.folder / _PROGRAM).is_file()
        return is_whole and stamp.read_text() == self._stamp

    def _commands(self) -> list[list[str]]:
        """Return the commands that create the environment, with uv if it is installed."""
        folder, python = str(self.folder), str(self.folder / _PROGRAM)
        ours = "{}.{}".format(*sys.version_info) in self.versions
        if uv := shutil.which("uv"):
            return [
                [
                    uv,
                    "venv",
                    "-q",
                    "--python",
                    sys.executable if ours else self.versions[0],
                    folder,
                ],
                [uv, "pip", "install", "-q", "--python", python, *self.requirements],
            ]
        others = (shutil.which(f"python{version}") for version in self.versions)
        if not (base := sys.executable if ours else next(filter(None, others), None)):
            raise InputError(
                f"{self.name} needs Python {' or '.join(self.versions)}. Put one on PATH, or "
                "install uv, which fetches one."
            )
        quick = ["-q", "--no-compile", "--disable-pip-version-check"]
        return [
            [base, "-m", "venv", folder],
            [python, "-m", "pip", "install", *quick, *self.requirements],
        ]

    def _run(self, command: list[str]) -> None:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            shutil.rmtree(self.folder, ignore_errors=True)
            cause = "\n".join((done.stderr or done.stdout).strip().splitlines()[-8:])
            raise InputError(f"the environment for {self.name} could not be made:\n{cause}")


BROWSERGYM = Interpreter(
    "browsergym",
    (
        "browsergym-core==0.14.3",
        "browsergym-experiments==0.14.3",
        "browsergym-miniwob==0.14.3",
        "browsergym-workarena==0.5.3",
        "pandas",  # browsergym-experiments imports it, and does not ask for it.
    ),
)
AGENTLAB = Interpreter(
    "agentlab",
    (
        "agentlab==0.4.2",
        "anthropic<1",  # Its tool-use agent imports a name that later releases lack.
        # Their latest releases conflict, and pip gives up before it finds these, which agree.
        "browsergym==0.14.2",
        "datasets==2.14.4",
        "gradio==6.17.3",
        "huggingface-hub==0.36.2",
        "litellm==1.80.0",
        "transformers==4.57.6",
    ),
)
