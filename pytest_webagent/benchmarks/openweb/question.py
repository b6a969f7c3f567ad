"""Tasks and benchmarks that are graded by the agent's answer alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib.resources import files
from typing import Any, ClassVar

from pytest_webagent.benchmarks.datafile import Config
from pytest_webagent.benchmarks.grading.evidence import Evidence
from pytest_webagent.benchmarks.openweb.benchmark import OpenWebBenchmark
from pytest_webagent.core.episode import Episode, Verdict
from pytest_webagent.core.model import Model
from pytest_webagent.core.task import Task


@dataclass(frozen=True, kw_only=True)
class Question(Task):
    """A task that is graded by comparing the agent's answer with the expected one."""

    config: Config = field(repr=False, hash=False)
    """The question's row. Its `answer` is None when the benchmark keeps that hidden."""
    settings: Mapping[str, Any] = field(default_factory=dict, hash=False)

    graded_by_answer_alone: ClassVar[bool] = True
    """`webagent rescore` can grade an episode from its record, even with no stored evidence."""

    async def grade(self, page: Any, episode: Episode, judge: Model | None) -> Verdict | None:
        ending, answer = episode.ending.value, episode.answer
        evidence = Evidence(self.config, {}, ending, answer, episode.url, episode.detail)
        evidence.settings = self.settings
        verdict = await self.score(evidence, judge)
        return None if verdict is None else replace(verdict, attachments=evidence.files())

    @classmethod
    async def score(cls, evidence: Evidence, judge: Model | None) -> Verdict | None:
        if (expected := evidence.config["answer"]) is None:
            return None
        return cls.compare(evidence.answer, expected, **evidence.settings)

    @classmethod
    def compare(cls, answer: str | None, expected: str) -> Verdict:
        """Return the verdict on an answer, by the benchmark's own rule."""
        raise NotImplementedError


class QuestionBenchmark(OpenWebBenchmark):
    """A benchmark of questions, whose test split has hidden answers."""

    submission: ClassVar[tuple[str, str]]
    """The column names for a task's id and answer in a submission to the leaderboard."""

    def _split_of(self, config: Config) -> str:
        return "test" if config["answer"] is None else "validation"

    def _hint(self) -> str:
        """Return the addition to a goal that tells the agent how to format its answer."""
        text = files(type(self).__module__).joinpath("hint.txt").read_text(encoding="utf-8")
        return f"\n\n{' '.join(text.split())}"


def mismatch(answer: str | None, expected: str) -> str:
    """Describe a wrong answer beside the expected one."""
    given = "no answer" if answer is None else repr(answer[:200])
    return f"expected {expected[:200]!r}, got {given}"


def number_in(text: str) -> float | None:
    """Read a text as `float` does, which is how upstream's scorers do. None if it is no number."""
    try:
        return float(text)
    except ValueError:
        return None
