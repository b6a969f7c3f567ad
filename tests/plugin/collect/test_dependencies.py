"""Markers, benchmarks' graphs and stateful sites, in real runs that need no browser."""

import pytest

LOG = """
import pytest

@pytest.fixture(autouse=True)
def _log(request):
    with open("log.txt", "a") as log:
        print(request.node.name.removeprefix("test_"), file=log)
"""
CHAIN = """
import pytest
after, requires = pytest.mark.webagent_after, pytest.mark.webagent_requires

@requires("test_c")
def test_d(): pass

@after("test_b")
def test_c(): pass

@requires("TestFirst")
def test_b(): pass

class TestFirst:
    @requires("test_other.py::test_start")
    def test_a(self): pass
"""
SHOP = """
import os
from dataclasses import replace
from pytest_webagent import Task
from pytest_webagent.core.benchmark import Dependency

def note(*words):
    with open("log.txt", "a") as log:
        print(*words, file=log)

class Errand(Task):
    def on_instance(self, index):
        return replace(self, url=f"http://127.0.0.1/{index}")

class Shop:
    name, splits = "shop", {"all": ["pay", "fill", "join", "browse"]}

    def __init__(self, instances: int = 1):
        self.instances = instances

    def tasks(self, names, seeds):
        return [
            Errand(name, "http://127.0.0.1/x", id=f"shop/{name}", seed=seed)
            for name in names
            for seed in seeds or [0]
        ]

    def dependencies(self):
        return {"pay": [Dependency("fill")], "fill": [Dependency("join", required=True)]}

    def check_sites(self, tasks):
        note("check", len(tasks))

    def reset(self, instance):
        if os.path.exists("broken"):
            raise ConnectionError("no answer")
        note(instance, "reset")
"""
ERRANDS = """
import os, pytest, shop

@pytest.fixture
def ready(webagent_task):
    assert not os.path.exists(f"no-{{webagent_task.goal}}{{webagent_task.seed}}")

@pytest.mark.webagent_benchmark("shop:Shop", instances={instances})
def test_errand(webagent_task, ready, webagent_agent):
    task = webagent_task
    shop.note(task.url[-1], f"{{task.goal}}{{task.seed}}", webagent_agent.name)
    assert not os.path.exists(f"fail-{{task.goal}}{{task.seed}}")
"""


def log_of(project):
    (file := project.path / "log.txt").touch()
    lines = file.read_text().splitlines()
    file.unlink()
    return lines


def on_instance(lines, instance):
    return [line.split()[1] for line in lines if line.startswith(f"{instance} ")]


def test_the_order_holds_through_tests_that_are_left_out(project):
    project.write(conftest=LOG, test_chain=CHAIN, test_other="def test_start(): pass")
    project.run("-k", "not _b").assert_outcomes(passed=4, deselected=1)
    assert log_of(project) == ["start", "a", "c", "d"]
    project.run("test_chain.py::test_d", "test_chain.py::TestFirst").assert_outcomes(passed=2)
    assert log_of(project) == ["a", "d"]
    project.run("--webagent-ignore-dependencies").assert_outcomes(passed=5)
    assert log_of(project) == ["d", "c", "b", "a", "start"]
    assert not list(project.path.glob("run?"))


def test_a_crash_skips_what_requires_it_and_the_rest_goes_on(project):
    crash = "import os\ndef test_start(): os._exit(1)"
    project.write(conftest=LOG, test_chain=CHAIN, test_other=crash)
    result = project.run("-n2", "-rs", out=False)
    result.assert_outcomes(failed=1, skipped=2, passed=2)
    assert log_of(project) == ["start", "c", "d"]
    assert "it requires test_other.py::test_start, which did not pass" in result.text


def test_x_frees_the_workers_that_wait(project):
    project.write(conftest=LOG, test_chain=CHAIN, test_other="def test_start(): assert False")
    result = project.run("-n2", "-x", out=False)
    result.assert_outcomes(failed=1)
    assert "INTERNALERROR" not in result.text


def test_with_no_dependencies_xdist_schedules(project):
    project.write(test_one="def test_one(webagent_agent): pass")
    assert "scheduling tests via LoadScheduling" in project.run("-n1", "-v").text


@pytest.mark.parametrize(
    ("marker", "option", "message"),
    [
        (
            "after('test_b')",
            "-n1",
            "cycle:\n  test_x.py::test_a\n  after test_x.py::test_b\n  after test_x.py::test_a",
        ),
        ("requires('test_bb')", "--co", "unknown test or task 'test_bb'. Did you mean test_b?"),
        ("after(3)", "-n0", "it takes the names of tests or tasks, as strings"),
    ],
)
def test_a_bad_dependency_is_shown_before_anything_runs(project, marker, option, message):
    source = "import pytest\n@pytest.mark.webagent_{}\ndef test_{}(): pass\n"
    project.write(
        conftest=LOG, test_x=source.format(marker, "a") + source.format("after('test_a')", "b")
    )
    result = project.run(option)
    assert (result.ret, log_of(project)) == (pytest.ExitCode.USAGE_ERROR, [])
    assert message in result.text
    assert "Traceback" not in result.text


def test_agents_and_seeds_take_turns_on_each_instance(project):
    report = """
@pytest.mark.webagent_requires("shop/join")
def test_report(webagent_agent): pass
"""
    agents = "class A:\n    def act(self, observation): pass\nclass B(A): pass"
    project.write(shop=SHOP, test_shop=ERRANDS.format(instances=2) + report, agents=agents)
    (project.path / "fail-join1").touch()
    named = ("--webagent-agent=agents:A", "--webagent-agent=agents:B", "--webagent-seeds=0,1")
    project.run("-n3", *named).assert_outcomes(passed=12, failed=2, skipped=4)
    lines = log_of(project)
    assert [line for line in lines if "check" in line] == ["check 16"]
    for instance in (0, 1):
        own = "\n".join(line[2:] for line in lines if line.startswith(f"{instance} "))
        nothing, *turns = own.split("reset\n")
        assert (nothing, len(turns)) == ("", 2)
        for turn in turns:
            rows = [line.split() for line in turn.splitlines()]
            assert len({(errand[-1], agent) for errand, agent in rows}) == 1
            chain = [errand for errand, _ in rows if "browse" not in errand]
            assert chain in (["join0", "fill0", "pay0"], ["join1", "pay1"])


def test_one_turn_spreads_its_separate_chains_over_spare_instances(project):
    project.write(shop=SHOP, test_shop=ERRANDS.format(instances=2))
    project.run("--co")
    assert log_of(project) == []
    project.run("--webagent-tasks=pay,join,browse").assert_outcomes(passed=3)
    lines = log_of(project)
    assert on_instance(lines, 0) == ["reset", "join0", "pay0"]
    assert on_instance(lines, 1) == ["reset", "browse0"]


def test_a_resume_neither_undoes_a_chain_nor_counts_on_one_that_is_undone(project):
    project.write(shop=SHOP, test_shop=ERRANDS.format(instances=1))
    options = ("--webagent-seeds=0,1", "--webagent-tasks=join,fill", "--webagent-shard=1/1")
    for name in ("no-fill0", "no-fill1"):
        (project.path / name).touch()
    project.run(*options, out="run").assert_outcomes(passed=2, errors=2)
    assert on_instance(log_of(project), 0) == ["reset", "join0", "reset", "join1"]
    for name in ("no-fill0", "no-fill1"):
        (project.path / name).unlink()
    project.run(*options, "--webagent-resume", out="run").assert_outcomes(passed=4)
    assert on_instance(log_of(project), 0) == ["fill1", "reset", "join0", "fill0"]


def test_a_resume_gives_no_second_chance_to_a_failure_that_others_require(project):
    project.write(shop=SHOP, test_shop=ERRANDS.format(instances=1))
    options = ("--webagent-seeds=0,1", "--webagent-tasks=join,fill", "--webagent-shard=1/1")
    (project.path / "fail-join0").touch()
    project.run(*options, out="run")
    log_of(project)
    resumed = project.run(*options, "--webagent-resume", out="run")
    resumed.assert_outcomes(passed=2, failed=1, skipped=1)
    assert on_instance(log_of(project), 0) == []


def test_a_reset_that_fails_stops_the_run(project):
    project.write(shop=SHOP, test_shop=ERRANDS.format(instances=1))
    (project.path / "broken").touch()
    result = project.run()
    result.assert_outcomes(errors=1)
    assert "stopped the run: instance 1 of shop could not be reset: no answer" in result.text
