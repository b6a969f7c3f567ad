"""Which of a baseline's passes are gone, and which were only left out."""

import json
import re
import shlex

import pytest

from pytest_webagent.cli import main
from pytest_webagent.results.baseline import Baseline
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Record

SHOP = """
import pytest

def test_kept(): pass

@pytest.mark.slow
def test_slow(): pass

@pytest.mark.parametrize("size", ["small"])
def test_sizes(size): pass

class TestCart:
    def test_kept(self): pass

@pytest.mark.skip
@pytest.mark.webagent_benchmark("miniwob", tasks="click-test", seeds=[0])
def test_marked(webagent_task): pass

@pytest.mark.skip
@pytest.mark.webagent_benchmark("miniwob")
def test_open(webagent_task): pass
"""
CASES = {
    "function": "tests/test_shop.py::test_deleted",
    "parameter": "tests/test_shop.py::test_sizes[large]",
    "method": "tests/test_shop.py::TestCart::test_deleted",
    "file": "tests/test_deleted.py::test_it",
    "folder": "more/test_deleted.py::test_it",
    "slow": "tests/test_shop.py::test_slow",
    "other": "tests/other/test_other.py::test_it",
    "marker's seed": "tests/test_shop.py::test_marked[click-test-seed1]",
    "marker's task": "tests/test_shop.py::test_marked[focus-text-seed0]",
    "marked test": "tests/test_shop.py::test_unmarked[click-test-seed0]",
    "option's seed": "tests/test_shop.py::test_open[click-test-seed1]",
    "option's task": "tests/test_shop.py::test_open[focus-text-seed0]",
}
IN_FILE = {"function", "parameter", "method", "marker's seed", "marker's task", "marked test"}
LEFT_OUT = {"option's seed", "option's task"}


def passed(case):
    task = re.search(r"\[(.*)-seed", case)
    more = {"task": f"miniwob/{task[1]}", "benchmark": "miniwob"} if task else {"task": case}
    return Record(case=case, agent="a", outcome="passed", **more)


@pytest.mark.parametrize(
    ("arguments", "gone", "left_out"),
    [
        ("--ignore=node_modules -k test_", {*IN_FILE, "file", "folder"}, set()),
        ("-n1 -m 'not slow' --ignore=tests/other", {*IN_FILE, "file", "folder"}, {"slow", "other"}),
        (
            "--deselect=tests/other --ignore=more --ignore-glob=*_deleted.py",
            IN_FILE,
            {"other", "file", "folder"},
        ),
        ("tests/test_shop.py", IN_FILE, {"file", "folder", "other"}),
        (
            "tests/test_shop.py::test_sizes tests/test_shop.py::TestCart tests/other",
            {"parameter", "method"},
            CASES.keys() - {"parameter", "method", "other"},
        ),
        ("tests/test_shop.py::test_sizes[small]", set(), CASES.keys()),
    ],
    ids=["unused-options", "marker", "ignored", "file", "names", "one-parameter"],
)
def test_a_pass_is_gone_wherever_it_would_have_been_collected(
    project, capsys, arguments, gone, left_out
):
    project.pytester.makeini("[pytest]\ntestpaths = tests mor*\nmarkers = slow")
    project.write(**{"tests/test_shop": SHOP, "tests/other/test_other": "def test_it(): pass"})
    (project.path / "base.json").write_text(
        Baseline([*map(passed, CASES.values()), passed("played")]).text()
    )
    words = shlex.split(arguments)
    shard = project.run("--webagent-shard=1/1", "--webagent-tasks=click-test", *words).folder
    RunFolder(shard).append(passed("played"))
    capsys.readouterr()
    main(["merge", str(shard), "--baseline=base.json"])
    said = capsys.readouterr().out

    def named(why):
        return {name for name, case in CASES.items() if f"{case} (had passed, {why})" in said}

    assert (named("gone"), named("not selected")) == (gone, {*left_out, *LEFT_OUT})


def test_a_deleted_test_or_task_fails_the_gate_until_an_update(project, site):
    def write(*names):
        check = {"answer": "yes"}
        tasks = [{"id": name, "goal": "Agree", "url": url, "check": check} for name in names]
        (project.path / "own.json").write_text(json.dumps(tasks))

    url = site.page("/", "Hello")
    write("kept", "spare")
    project.write(
        agents="class Yes:\n def act(self, seen): return 'send_msg_to_user(\"yes\")'",
        test_own="def test_kept(): pass",
        test_optional="import pytest\npytest.importorskip('not_installed')",
    )
    project.pytester.makeini(
        "[pytest]\naddopts = --ignore=node_modules -k 'not spare'\nwebagent_benchmark = own.json\n"
        "webagent_agent = agents:Yes\nwebagent_baseline = base.json\nwebagent_screenshots = off"
    )
    lines = [
        Record(case=case, task=case, benchmark=benchmark, agent="agents:Yes", outcome="passed")
        for benchmark, cases in {
            "own": ["own/kept", "own/spare", "own/removed"],
            None: ["test_own.py::test_deleted", "test_optional.py::test_it"],
        }.items()
        for case in cases
    ]
    (project.path / "base.json").write_text(Baseline(lines).text())
    result = project.run(".")
    assert result.ret == 1
    for expected in (
        "own/removed (had passed, gone)",
        "test_own.py::test_deleted (had passed, gone)",
        "own/spare (had passed, not selected)",
        "test_optional.py::test_it (passed -> skipped)",
    ):
        assert expected in result.text
    (project.path / "test_optional.py").unlink()
    assert project.run("--webagent-baseline-update").ret == 0
    cases = {line.case for line in Baseline.read(project.path / "base.json").records}
    assert cases == {"own/kept", "own/spare"}
