"""The conftest.py of scripts/measure-controller: a benchmark with no browser, and a meter.

A first run plays one episode for real, and keeps what its worker sends. In the measured runs, each
worker is `stand_in_worker.py`, which sends copies of that.
"""

import json
import resource
import time
from contextlib import asynccontextmanager
from pathlib import Path

import psutil
import pytest

from pytest_webagent import Environment, Observation, Task
from pytest_webagent.plugin.activation import activate

SIZES = json.loads(Path(__file__).with_name("sizes.json").read_text())
IS_MEASURED = Path(__file__).with_name("sample.json").exists()


class Nowhere(Environment):
    observation, state, text = Observation(goal="", url="about:blank", title=""), 0, ""

    async def open(self):
        return "Say that it is done"

    async def observe(self, **_):
        return self


class StandInTask(Task):
    @asynccontextmanager
    async def environment(self):
        yield Nowhere()


class StandIn:
    name = "stand-in"

    def __init__(self):
        self.splits = {"all": ["task-0000000"]}

    def tasks(self, names, seeds):
        given = {"url": "http://127.0.0.1/", "check": lambda episode: episode.answer == "done"}
        return [StandInTask("Say that it is done", id=f"stand-in/{n}", **given) for n in names]


class Agent:
    async def act(self, observation):
        return "send_msg_to_user('done')"


class Sampler:
    def __init__(self, config):
        self.config, self.reports = config, []

    def pytest_runtest_logreport(self, report):
        data = self.config.hook.pytest_report_to_serializable(config=self.config, report=report)
        self.reports.append(data)

    def pytest_sessionfinish(self):
        summary = vars(activate(self.config).collector._summary)
        Path("sample.json").write_text(json.dumps([summary, self.reports]))


class Meter:
    def __init__(self, config):
        self.config, self.done, self.marks = config, 0, []

    def seconds(self):
        drivers = psutil.Process().children() if self.config.getoption("webagent_ray") else []
        return time.process_time() + sum(sum(each.cpu_times()[:2]) for each in drivers)

    @pytest.hookimpl(tryfirst=True)
    def pytest_xdist_getremotemodule(self):
        return Path(__file__).with_name("stand_in_worker.py").read_text()

    def pytest_runtest_logfinish(self):
        self.done += 1
        if self.done % (SIZES["episodes"] // 10) == 0:
            self.marks.append(self.seconds())

    def pytest_unconfigure(self):
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        Path("marks.json").write_text(json.dumps([self.marks, self.seconds(), peak]))


def pytest_configure(config):
    config.pluginmanager.register((Meter if IS_MEASURED else Sampler)(config))
