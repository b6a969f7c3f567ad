"""FlightWoB: saved copies of real airline booking forms, from the `miniwob` package."""

from collections.abc import Mapping, Sequence

from pytest_webagent.benchmarks.flightwob.instances import instances
from pytest_webagent.benchmarks.flightwob.task import FlightTask
from pytest_webagent.core.selection import repeats_of

GENERATED = ("Alaska-auto", "Alaska-auto-medium")
"""The sites that draw their goal from the seed, and so have no list of instances."""


class FlightWoB:
    """Flight searches on two airlines' real forms, which are installed with the plugin."""

    name = "flightwob"

    @property
    def splits(self) -> Mapping[str, Sequence[str]]:
        listed = {
            split: [name for name, instance in instances().items() if instance.split == split]
            for split in ("test", "train")
        }
        return {**listed, "generated": GENERATED, "all": [*instances(), *GENERATED]}

    def tasks(self, names: Sequence[str], seeds: Sequence[int] | str | None) -> list[FlightTask]:
        return [
            FlightTask.of(name, (seed or 0) if name in GENERATED else seed)
            for name in names
            for seed in repeats_of(seeds, self.name)
        ]
