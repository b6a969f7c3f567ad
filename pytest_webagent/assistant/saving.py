"""Turn a goal that went well into a regression test: a task, its check and its cassette."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pytest_webagent.assistant.goals import CurrentTabTask
from pytest_webagent.assistant.result import Result
from pytest_webagent.assistant.session import Assistant
from pytest_webagent.assistant.suggestion import CheckFindingTask
from pytest_webagent.benchmarks.taskfile import nodes
from pytest_webagent.benchmarks.taskfile.appending import appended
from pytest_webagent.benchmarks.taskfile.suite import TaskSuite
from pytest_webagent.cassettes import cassette_path
from pytest_webagent.core.atomic import write_atomically
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.task import Task
from pytest_webagent.redaction import mask_of
from pytest_webagent.redaction.credentials import SHORTEST_DISTINCT, credentials_of, is_plain
from pytest_webagent.results.folder import RunFolder, explain_write_error
from pytest_webagent.runner.registry import TASK_FILES
from pytest_webagent.settings import Settings

SITE_VARIABLE = "WEBAGENT_SITE"
_WORDS_IN_ID = 6


class TaskSaver:
    """Adds a goal to a task file once it has finished.

    `task` is the goal as pytest will read it.
    """

    def __init__(self, path: Path, goal: Task, settings: Settings) -> None:
        """Refuse all that could stop the saving, before the goal is run."""
        self.path, self.cassettes = path, path.parent / "cassettes"
        self._settings, self._url = settings, urlsplit(goal.url)
        if path.suffix.lower() not in TASK_FILES:
            raise InputError(f"--save-task: {str(path)!r} must end in {', '.join(TASK_FILES)}")
        credentials = credentials_of(goal.url)
        in_login = any(value.written.endswith("@") for value in credentials.values())
        if isinstance(goal, CurrentTabTask) or in_login:
            raise InputError("--save-task needs a --url, with no password in it")
        if goal != Task(goal.goal, goal.url, secrets=goal.secrets):
            raise InputError("save_task takes a goal and a URL. Put other settings in the file.")
        # The file names a variable for each credential of the address, and never holds its value.
        self._parameters = {
            "WEBAGENT_" + re.sub(r"\W", "_", name).upper(): value.written
            for name, value in credentials.items()
        }
        self._variables = {name: p.partition("=")[2] for name, p in self._parameters.items()}
        self._entry: dict[str, Any] = {
            "id": self._free_id(mask_of(goal).hide(goal.goal)),
            "goal": self._goal_text(goal),
            "url": self._url_text(self._url._replace(scheme="", netloc="").geturl() or "/"),
        }
        if settings.max_steps:
            self._entry["max_steps"] = settings.max_steps
        if goal.secrets:
            self._entry["secrets"] = {name: f"${{{name}}}" for name in goal.secrets}
        if not self._is_below_base(goal.url):
            self._entry["url"] = self._url_text(goal.url)
        self.task = CheckFindingTask.like(self._draft(self._entry)[1])

    async def carry_out(self, assistant: Assistant) -> Result:
        """Run the goal, and save it if it finishes. The memory's notes stay out of its cassette."""
        result = await assistant.do(self.task, give_notes=False)
        if result.finished:
            self._save(result)
        return result

    def _save(self, result: Result) -> None:
        """Write the task with its suggested check, and copy its cassette beside the file."""
        check = {name: _literal(value) for name, value in self.task.suggested.items()}
        text, _ = self._draft(self._entry | ({"check": check} if check else {}))
        place = result.record.agent, result.record.model, result.record.case
        recorded = cassette_path(RunFolder(result.folder).cassettes, *place)
        try:
            if recorded.exists():
                (kept := cassette_path(self.cassettes, *place)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                shutil.copyfile(recorded, kept)
            write_atomically(self.path.resolve(), text)
        except OSError as error:
            raise InputError(explain_write_error(error, self.path)) from None

    def command(self, result: Result) -> str:
        """The pytest command that replays the saved task."""
        flags = {
            "benchmark": self.path,
            "tasks": self._entry["id"],
            "cassettes": self.cassettes if result.record.live_calls else None,
            "agent": result.record.agent,
            "model": result.record.model,
            "actions": self._settings.actions,
            "cookie-banners": "dismiss" if self._settings.cookie_banners == "dismiss" else None,
        }
        command = shlex.join(["pytest", *(f"--webagent-{k}={v}" for k, v in flags.items() if v)])
        return f"{command}  # with {', '.join(self._variables)} set" if self._variables else command

    def _goal_text(self, goal: Task) -> str:
        """The goal for the file, with a variable in place of each secret that it states."""
        text = _literal(goal.goal)
        for name, value in {**goal.secrets, **self._variables}.items():
            if name in goal.secrets or not is_plain(value, SHORTEST_DISTINCT):
                # A placeholder may spell its own value, as in {{password}}.
                text = re.sub(rf"(?<![\w{{]){re.escape(value)}(?!\w)", f"${{{name}}}", text)
        return text

    def _url_text(self, url: str) -> str:
        """The address for the file, with a variable in place of each credential."""
        text = _literal(url)
        for name, parameter in self._parameters.items():
            key = parameter.partition("=")[0]
            text = re.sub(
                rf"(?<=[?&#;]){re.escape(_literal(parameter))}(?![^&#;/])",
                f"{key}=${{{name}}}",
                text,
            )
        return text

    def _free_id(self, goal: str) -> str:
        with _environment(self._variables):
            taken = TaskSuite(str(self.path)).named if self._text_so_far() else {}
        stem = "-".join(re.findall(r"[^\W_]+", goal.lower())[:_WORDS_IN_ID])[:50] or "goal"
        names = (f"{stem}-{n}" if n > 1 else stem for n in range(1, len(taken) + 2))
        return next(name for name in names if name not in taken)

    def _is_below_base(self, url: str) -> bool:
        try:
            return self._draft(self._entry)[1].url.rstrip("/") == url.rstrip("/")
        except InputError:  # The file has no base_url.
            return False

    def _text_so_far(self) -> str:
        if not self.path.exists():
            return ""
        try:
            text = nodes.text_in(self.path)
        except nodes.TaskFileError as fault:
            raise InputError(f"--save-task: {self.path}: {fault}") from None
        return text if text.strip() else ""

    def _head(self) -> str:
        base = f"${{{SITE_VARIABLE}:-{self._url.scheme}://{self._url.netloc}}}"
        head = {"version": 1, "base_url": base}
        match self.path.suffix.lower():
            case ".jsonl":
                return json.dumps(head)
            case ".json":
                return json.dumps(head | {"tasks": []}, indent=2)
        return f"version: 1\nbase_url: {base}\ntasks: []"

    def _draft(self, entry: Mapping[str, Any]) -> tuple[str, Task]:
        """The file with the entry, and the task as it is read back from that."""
        text = appended(self._text_so_far() or self._head(), self.path.suffix, entry)
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(explain_write_error(error, self.path)) from None
        if not os.access(self.path if self.path.exists() else self.path.parent, os.W_OK):
            raise InputError(f"--save-task: {self.path} cannot be written")
        with _environment(self._variables):
            return text, _Draft(self.path, text).named[entry["id"]]


class _Draft(TaskSuite):
    """A task file that is read from a text, to be checked before it is written."""

    def __init__(self, path: Path, text: str) -> None:
        self._text = text
        super().__init__(str(path))

    def _read(self) -> str:
        return self._text


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables for a block, in which a task file is read."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


def _literal(text: str) -> str:
    return text.replace("${", "$${")
