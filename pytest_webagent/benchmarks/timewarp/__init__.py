"""TimeWarp: questions about three sites, each of which comes in six designs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pytest_webagent.benchmarks.grading.evidence import Evidence
from pytest_webagent.benchmarks.hosted import control
from pytest_webagent.benchmarks.hosted.benchmark import HostedBenchmark
from pytest_webagent.benchmarks.hosted.sites import RESET_URL, Sites
from pytest_webagent.benchmarks.hosted.task import HostedTask
from pytest_webagent.benchmarks.timewarp import checks
from pytest_webagent.benchmarks.wheels import Wheel
from pytest_webagent.core.episode import Verdict
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.model import Model
from pytest_webagent.core.selection import parse_seeds

VERSIONS = range(1, 7)


@dataclass(frozen=True, kw_only=True)
class TimeWarpTask(HostedTask):
    """A TimeWarp question, graded by its answer."""

    default_limits = replace(HostedTask.default_limits, actions="timewarp")

    @classmethod
    async def score(cls, evidence: Evidence, judge: Model | None) -> Verdict:
        return await checks.score(evidence, judge)


class TimeWarp(HostedBenchmark):
    """231 questions about a wiki, a news site and a shop, in six versions of their design."""

    name = "timewarp"
    task_type = TimeWarpTask
    wheels = (
        Wheel(
            "browsergym-timewarp",
            "0.2.1",
            "259361e09a672247c0001c31eac8744e3cde1d80255555f330065a4a77d85bd3",
            ("browsergym/timewarp/data/test.raw.json",),
        ),
    )
    variables = ("TW_{}",)
    site_names = ("news", "webshop", "wiki")

    def __init__(
        self, data: str | None = None, versions: str = "", na_hint: bool = False, allow: str = ""
    ) -> None:
        super().__init__(data, na_hint=na_hint, allow=allow)
        try:
            self._versions = sorted(set(parse_seeds(versions))) if versions else []
        except InputError:
            self._versions = [0]
        if not set(self._versions) <= set(VERSIONS):
            raise InputError(f"timewarp: versions must be from 1 to 6, like 1-3, not {versions!r}")

    @property
    def splits(self) -> Mapping[str, Sequence[str]]:
        """The test and train tasks. A train goal has instructions that hint at its answer."""
        train = [
            name
            for name, config in self.configs.items()
            if config.get("split") == "train" or config.get("additional_instructions")
        ]
        test = [name for name in self.configs if name not in train]
        named = {"test": test, "train": train, "all": list(self.configs)}
        return {split: names for split, names in named.items() if names}

    @property
    def instances(self) -> int:
        """The number of copies of the sites to reset, or 0 if there is no reset server."""
        # The tasks change nothing that another reads, so without a reset they run side by side.
        resets = [sites.instances for sites in self._copies.values() if sites.value(RESET_URL)]
        return max(resets, default=0)

    def reset(self, instance: int) -> None:
        servers = {sites.value(RESET_URL): sites for sites in self._copies.values()}
        for sites in servers.values():
            control.reset_all(replace(sites, instance=instance), self._used)

    @cached_property
    def _copies(self) -> dict[str, Sites]:
        """The sites of each design version, by the suffix of its tasks' ids."""
        plain = self.variables if len(self._versions) == 1 else ()
        return {
            f"-v{version}": replace(self._sites, patterns=(f"TW_{{}}_V{version}", *plain))
            for version in self._versions
        } or {"": self._sites}

    def _tasks(self, name: str, seed: int | None) -> Iterator[HostedTask]:
        for task in super()._tasks(name, seed):
            for suffix, sites in self._copies.items():
                yield replace(task, id=task.id + suffix, sites=sites)
