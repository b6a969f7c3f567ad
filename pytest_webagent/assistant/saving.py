"""Turn a goal that went well into a regression test: a task, its check and its cassette."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pytest_webagent.assistant.goals import Onward
from pytest_webagent.assistant.logbook import Result
from pytest_webagent.assistant.session import Assistant
from pytest_webagent.assistant.settings import Settings
from pytest_webagent.assistant.suggestion import Suggesting
from pytest_webagent.benchmarks.taskfile import TaskFile, nodes
from pytest_webagent.benchmarks.taskfile.appending import appended
from pytest_webagent.core.atomic import write_atomically
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.task import Task
from pytest_webagent.models.cassettes import cassette_path
from pytest_webagent.registry import TASK_FILES
from pytest_webagent.results.folder import RunFolder, explain_write_error

SITE_VARIABLE = "WEBAGENT_SITE"
_WORDS_IN_ID = 6


class Saving:
    """`task` is the goal as pytest will read it from the file, with the file's defaults."""

    def __init__(self, path: Path, goal: Task, settings: Settings) -> None:
        """All that could stop the saving is refused here, before the goal is run."""
        self.path, self.cassettes = path, path.parent / "cassettes"
        self._settings, self._url = settings, urlsplit(goal.url)
        if path.suffix.lower() not in TASK_FILES:
            raise InputError(f"--save-task: {str(path)!r} must end in {', '.join(TASK_FILES)}")
        if isinstance(goal, Onward) or self._url.password:
            raise InputError("--save-task needs a --url, with no password in it")
        if goal != Task(goal.goal, goal.url, secrets=goal.secrets):
            raise InputError("save_task takes a goal and a URL. Put other settings in the file.")
        self._entry: dict[str, Any] = {
            "id": self._free_id(goal.goal),
            "goal": _literal(goal.goal),
            "url": _literal(self._url._replace(scheme="", netloc="").geturl() or "/"),
        }
        if settings.max_steps:
            self._entry["max_steps"] = settings.max_steps
        if goal.secrets:
            self._entry["secrets"] = {name: f"${{{name}}}" for name in goal.secrets}
        if not self._is_below_base(goal.url):
            self._entry["url"] = _literal(goal.url)
        self.task = Suggesting.like(self._draft(self._entry)[1])

    async def carry_out(self, assistant: Assistant) -> Result:
        """With no notes from memory: they are private, and would be part of the cassette."""
        result = await assistant.do(self.task, give_notes=False)
        if result.finished:
            self._save(result)
        return result

    def _save(self, result: Result) -> None:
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
        """What replays it."""
        flags = {
            "benchmark": self.path,
            "tasks": self._entry["id"],
            "cassettes": self.cassettes if result.record.live_calls else None,
            "agent": result.record.agent,
            "model": result.record.model,
            "actions": self._settings.actions,
            "cookie-banners": "dismiss" if self._settings.cookie_banners == "dismiss" else None,
        }
        return shlex.join(["pytest", *(f"--webagent-{k}={v}" for k, v in flags.items() if v)])

    def _free_id(self, goal: str) -> str:
        taken = TaskFile(str(self.path)).named if self._text_so_far() else {}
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
        except nodes.Fault as fault:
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
        return text, _Draft(self.path, text).named[entry["id"]]


class _Draft(TaskFile):
    def __init__(self, path: Path, text: str) -> None:
        self._text = text
        super().__init__(str(path))

    def _read(self) -> str:
        return self._text


def _literal(text: str) -> str:
    return text.replace("${", "$${")
