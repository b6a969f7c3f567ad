import json

import pytest

AGENTS = """
class Picky:
    def __init__(self, avoid: str = ""):
        self.avoid = avoid

    def act(self, observation):
        if self.avoid and observation.url.endswith(f"/{self.avoid}.html"):
            return "report_infeasible('not this one')"
        return f"click({observation.elements[-1].id!r})"
"""


def collected(result):
    return [line for line in result.text.splitlines() if "::" in line]


def test_a_test_per_task_and_seed(project):
    result = project.miniwob(
        "click-test*,ENTER-TEXT", "--webagent-seeds=3-4,3", "--co", "-q", "-k", "not transfer"
    )
    assert collected(result) == [
        f"webagent/miniwob::test[{task}-seed{seed}]"
        for task in ("click-test", "click-test-2", "enter-text")
        for seed in ("3", "4", "3.2")
    ]
    assert not result.folder.exists()


@pytest.mark.parametrize(
    ("arguments", "count"),
    [
        (["--webagent-benchmark=miniwob", "--webagent-seeds=browsergym"], 625),
        (["--webagent-benchmark=miniwob,split=test", "--webagent-split=train"], 63),
    ],
)
def test_counts(project, arguments, count):
    assert len(set(collected(project.run(*arguments, "--co", "-q")))) == count


def test_a_projects_own_tests_run_only_when_named(project):
    project.pytester.makeini("[pytest]\ntestpaths = tests")
    project.write(**{"tests/test_own": "def test_own(): pass", "tests/test_broken": "1 / 0"})
    benchmark = ["webagent/miniwob::test[click-test-seed0]"]
    assert collected(project.miniwob("click-test", "--co", "-q")) == benchmark
    both = project.miniwob("click-test", "--co", "-q", "tests/test_own.py")
    assert collected(both) == ["tests/test_own.py::test_own", *benchmark]


@pytest.mark.parametrize(
    ("ini", "variable", "workers"),
    [
        ("webagent_benchmark = miniwob", "", ()),
        ("addopts = --webagent-benchmark=miniwob", "", ("-n1",)),
        ("", "miniwob", ()),
    ],
)
def test_a_configured_benchmark_runs_beside_the_projects_own_tests(
    project, monkeypatch, ini, variable, workers
):
    monkeypatch.setenv("PYTEST_WEBAGENT_BENCHMARK", variable)
    project.pytester.makeini(f"[pytest]\ntestpaths = tests\nwebagent_tasks = click-test\n{ini}")
    project.write(**{"tests/test_own": "def test_own(): 1 / 0", "elsewhere/test_not": "1 / 0"})
    if not workers:
        assert len(collected(project.run("--co", "-q"))) == 2
        return
    result = project.run(*workers)
    result.assert_outcomes(passed=1, failed=1)
    command = json.loads((result.folder / "run.json").read_text())["command"]
    assert len(collected(project.run(*command[1:], "--co", "-q"))) == 2


def test_last_failed(project):
    project.write(agents=AGENTS)
    first = project.miniwob(
        "click-test,focus-text", "--webagent-agent=agents:Picky,avoid=focus-text"
    )
    first.assert_outcomes(passed=1, failed=1)
    again = project.miniwob("click-test,focus-text", "--webagent-agent=agents:Picky", "--lf")
    assert (again.episode["task"], again.episode["outcome"]) == ("miniwob/focus-text", "passed")


def test_the_marker_beats_the_flags_and_cases_pair_across_agents(project):
    project.write(
        agents=AGENTS,
        test_marked="""
        import pytest

        @pytest.mark.webagent_benchmark("miniwob", tasks="focus-text", seeds=range(2), max_steps=4)
        def test_focus(webagent, webagent_task):
            assert webagent.run(webagent_task).passed
        """,
    )
    flags = ["--webagent-seeds=9", "--webagent-max-steps=7", "--webagent-tasks=enter-*"]
    result = project.run(
        *flags, "--webagent-agent=reference", "--webagent-agent=agents:Picky", "-n2"
    )
    result.assert_outcomes(passed=4)
    assert [
        (e["case"], e["seed"], e["agent"], e["limits"]["max_steps"]) for e in result.episodes
    ] == [
        (f"test_marked.py::test_focus[focus-text-seed{seed}]", seed, agent, 4)
        for seed in (0, 1)
        for agent in ("agents:Picky", "reference")
    ]
