"""A question, which is graded by its answer alone."""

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
    config: Config = field(repr=False, hash=False)
    """Its `answer` is None when the benchmark keeps it hidden."""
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
        raise NotImplementedError


class QuestionBenchmark(OpenWebBenchmark):
    submission: ClassVar[tuple[str, str]]
    """What its leaderboard calls a task's id and the answer."""

    def _split_of(self, config: Config) -> str:
        return "test" if config["answer"] is None else "validation"

    def _hint(self) -> str:
        """How an answer must be written for the scorer to read it."""
        text = files(type(self).__module__).joinpath("hint.txt").read_text(encoding="utf-8")
        return f"\n\n{' '.join(text.split())}"


def mismatch(answer: str | None, expected: str) -> str:
    given = "no answer" if answer is None else repr(answer[:200])
    return f"expected {expected[:200]!r}, got {given}"


def number_in(text: str) -> float | None:
    """As Python reads one, which is what both benchmarks' scorers go by."""
    try:
        return float(text)
    except ValueError:
        return None
