"""GAIA: questions for a general assistant, some with an attached file."""

import asyncio
import re
import string
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, Literal

from pytest_webagent.benchmarks.datafile import Config
from pytest_webagent.benchmarks.gaia.attachments import PICTURES, text_of
from pytest_webagent.benchmarks.hub import HubDataset
from pytest_webagent.benchmarks.openweb.benchmark import SEARCH_ENGINE, Entry
from pytest_webagent.benchmarks.openweb.question import (
    Question,
    QuestionBenchmark,
    mismatch,
    number_in,
)
from pytest_webagent.benchmarks.openweb.rows import Row
from pytest_webagent.core.episode import Limits, Verdict
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.task import Task

ATTACHMENT_URL = "http://gaia.localhost/attachment"
LONGEST_QUOTED = 8000  # As AgentLab has it.
_HIDDEN = ("", "?")
_SEPARATOR = re.compile("[,;]")


@dataclass(frozen=True, kw_only=True)
class GaiaTask(Question):
    """A GAIA question. The text of its attachment is put in the goal, or served at a URL."""

    default_limits = Limits(max_steps=30, multi_action=False)

    @property
    def attached_text(self) -> str | None:
        return text_of(Path(self.files[0])) if self.files and not self.goal_images else None

    async def open(self, page: Any) -> str:
        goal = await super().open(page)
        if not self.files:
            return goal
        goal += f"\n\nThe attached file is {Path(self.files[0]).name}."
        if (text := await asyncio.to_thread(lambda: self.attached_text)) is None:
            return goal
        if len(text) <= LONGEST_QUOTED:
            return f"{goal} Its text:\n{text}"
        reply = {"body": text, "content_type": "text/plain; charset=utf-8"}
        await page.context.route(ATTACHMENT_URL, lambda route: route.fulfill(**reply))
        return f"{goal} Its text is at {ATTACHMENT_URL}"

    @classmethod
    def compare(cls, answer: str | None, expected: str) -> Verdict:
        passed = answer is not None and matches(answer, expected)
        return Verdict(passed, "" if passed else mismatch(answer, expected), upstream_passed=passed)


class Gaia(QuestionBenchmark):
    """466 questions for a general assistant, some with an attached file."""

    name = "gaia"
    task_type = GaiaTask
    repository = "gaia-benchmark/GAIA"
    files = {split: f"2023/{split}/metadata.parquet" for split in ("validation", "test")}  # noqa: RUF012
    id_column = "task_id"
    submission = ("task_id", "model_answer")

    def __init__(
        self,
        data: str | None = None,
        start_url: str = SEARCH_ENGINE,
        revision: str = "main",
        level: Literal["all", "1", "2", "3"] = "all",
        hint: bool = True,
    ) -> None:
        super().__init__(data, start_url, revision)
        self._level, self._suffix = level, self._hint() if hint else ""

    def check_sites(self, tasks: Sequence[Task]) -> None:
        """Read every attachment before the run, so that a broken one is not the agent's failure."""
        for task in tasks:
            _ = isinstance(task, GaiaTask) and task.attached_text

    def _config(self, row: Row) -> Config:
        answer = row.text("Final answer")
        attached = row.text("file_name").strip() or row.text("file_path").strip()
        return {
            "question": row.required("Question"),
            "answer": None if answer.strip() in _HIDDEN else answer,
            "level": row.text("Level").strip().removesuffix(".0"),
            # Only the name: a task file must not send any file of the user's to a model.
            "file": PureWindowsPath(attached).name,
        }

    def _wants(self, config: Config) -> bool:
        return self._level in ("all", config["level"])

    def _task(self, entry: Entry) -> GaiaTask:
        files = [self._attachment(entry)] if entry.config["file"] else []
        return GaiaTask(
            entry.config["question"] + self._suffix,
            self._start_url,
            config=entry.config,
            files=tuple(files),
            goal_images=tuple(file for file in files if file.suffix.lower() in PICTURES),
            locale="en-US",
        )

    def _attachment(self, entry: Entry) -> Path:
        """Return the path of a question's attachment, fetching it from the hub if needed."""
        path = entry.file.parent / str(entry.config["file"])
        if self._data is None:
            folder = PurePosixPath(self.files[entry.split]).parent
            commit = entry.file.parents[len(folder.parts)].name  # That of the questions.
            return HubDataset(self.repository, commit).file(str(folder / path.name))
        if not path.is_file():
            raise InputError(
                f"{entry.file}: the attachment of {entry.config['task_id']} is missing. "
                f"Put it at {path}."
            )
        return path.absolute()


def matches(answer: str, expected: str) -> bool:
    """Apply GAIA's rule: a match but for case, spaces and some punctuation and units."""
    # As upstream reads it, an expected `1,000` is a list of two numbers.
    if not _SEPARATOR.search(expected):
        return _same(answer, expected, string.punctuation)
    given, wanted = _SEPARATOR.split(answer), _SEPARATOR.split(expected)
    return len(given) == len(wanted) and all(map(_same, given, wanted))


def _same(answer: str, expected: str, ignored: str = "") -> bool:
    if (number := number_in(expected)) is not None:
        return number_in(re.sub("[$%,]", "", answer)) == number
    dropped = str.maketrans("", "", ignored)
    given, wanted = ("".join(t.split()).lower().translate(dropped) for t in (answer, expected))
    return given == wanted
