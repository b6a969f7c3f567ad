"""AssistantBench: research questions on the open web, with partial credit."""

import json
from dataclasses import dataclass

from pytest_webagent.benchmarks.assistantbench.scoring import accuracy
from pytest_webagent.benchmarks.datafile import Config
from pytest_webagent.benchmarks.openweb.benchmark import SEARCH_ENGINE, Entry
from pytest_webagent.benchmarks.openweb.question import Question, QuestionBenchmark, mismatch
from pytest_webagent.benchmarks.openweb.rows import Row
from pytest_webagent.core.episode import Limits, Verdict
from pytest_webagent.core.errors import InputError

PASS_MARK = 1.0  # Any lower, and the year 2020 is as good as 2024.
_ROUNDING = 1e-12


@dataclass(frozen=True, kw_only=True)
class AssistantBenchTask(Question):
    """An AssistantBench question, which earns partial credit for a close answer."""

    default_limits = Limits(max_steps=30, actions="assistantbench", multi_action=False)

    @classmethod
    def compare(cls, answer: str | None, expected: str, pass_mark: float = PASS_MARK) -> Verdict:
        reward = 0.0 if answer is None else accuracy(answer, expected)
        passed = reward > 0 and reward >= pass_mark - _ROUNDING
        reason = f"it scores {reward:.6g}, and the pass mark is {pass_mark:g}"
        reason += "" if passed else f": {mismatch(answer, expected)}"
        return Verdict(passed, reason, reward, partial_credit=True)


class AssistantBench(QuestionBenchmark):
    """214 questions that take research on the open web, with partial credit."""

    name = "assistantbench"
    task_type = AssistantBenchTask
    repository = "AssistantBench/AssistantBench"
    files = {  # noqa: RUF012
        "validation": "assistant_bench_v1.0_dev.jsonl",
        "test": "assistant_bench_v1.0_test.jsonl",
    }
    id_column = "id"
    submission = ("id", "answer")

    def __init__(
        self,
        data: str | None = None,
        start_url: str = SEARCH_ENGINE,
        revision: str = "main",
        pass_mark: float = PASS_MARK,
        hint: bool = False,
    ) -> None:
        super().__init__(data, start_url, revision)
        if not 0 < pass_mark <= 1:
            raise InputError(f"{self.name}: pass_mark must be above 0 and up to 1, not {pass_mark}")
        self._pass_mark, self._suffix = pass_mark, self._hint() if hint else ""

    def _config(self, row: Row) -> Config:
        question = row.required("task")
        if isinstance(items := row.get("answer"), list):
            answer = "\n".join(i if isinstance(i, str) else json.dumps(i) for i in items)
        else:
            answer = row.text("answer")
        return {"question": question, "answer": answer if answer.strip() else None}

    def _task(self, entry: Entry) -> AssistantBenchTask:
        return AssistantBenchTask(
            entry.config["question"] + self._suffix,
            self._start_url,
            config=entry.config,
            settings={"pass_mark": self._pass_mark},
            locale="en-US",
            timezone="America/New_York",
        )
