"""WebArena-Verified: WebArena's sites and order, with revised tasks and their own evaluator."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pytest_webagent.benchmarks.datafile import read_json
from pytest_webagent.benchmarks.hosted.benchmark import TABLES, SharedSitesBenchmark
from pytest_webagent.benchmarks.webarena import WebArena
from pytest_webagent.benchmarks.webarena_verified import evaluator
from pytest_webagent.benchmarks.webarena_verified.task import VerifiedTask
from pytest_webagent.benchmarks.wheels import Wheel
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.task import Task

_DATASET = "webarena_verified/assets/dataset"
_HARD = "webarena-verified-hard.json"


class WebArenaVerified(SharedSitesBenchmark):
    """WebArena's 812 tasks, revised, and graded from the answer and the network traffic."""

    name = "webarena-verified"
    task_type = VerifiedTask
    wheels = (
        Wheel(
            "webarena-verified",
            evaluator.VERSION,
            "91a0297a096a343a13ff5e0ebc35c39b3d926b27c4d5a8a57c833681acbc6b7a",
            (f"{_DATASET}/webarena-verified.json", f"{_DATASET}/subsets/{_HARD}"),
        ),
        TABLES,
    )
    variables = WebArena.variables
    site_names = WebArena.site_names
    table = WebArena.table  # Its own table keeps one parent per task, and so loses edges.

    def set_up(self) -> Iterator[str]:
        yield from super().set_up()
        if problem := evaluator.fault():
            yield f"To run the tasks, {problem}"

    def check_sites(self, tasks: Sequence[Task]) -> None:
        super().check_sites(tasks)
        if problem := evaluator.fault():
            raise InputError(f"{self.name}: {problem}")

    def _subsets(self) -> Mapping[str, Sequence[int]]:
        path: Path | None = self.find(_HARD) or self.find(f"subsets/{_HARD}")
        subset = read_json(path) if path else {"task_ids": []}
        if not isinstance(subset, dict) or not isinstance(subset.get("task_ids"), list):
            raise InputError(f"{path} is not a subset: it has no list of task_ids")
        return {"hard": subset["task_ids"], **WebArena.subsets}
