import json
import shutil

import pytest

from pytest_webagent.cli import main
from pytest_webagent.results.baseline import Baseline
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Record

SUITE = """
import pytest

@pytest.mark.webagent_benchmark("miniwob", tasks="click-test", seeds=range(3))
def test_click(webagent, webagent_task):
    assert webagent.run(webagent_task).passed
    assert webagent_task.seed != 2

@pytest.mark.webagent_requires("miniwob/click-test-seed0")
def test_after(): pass
"""


@pytest.fixture
def merge(capsys):
    def run(*arguments):
        capsys.readouterr()
        return main(["merge", *map(str, arguments)]), "".join(capsys.readouterr())

    return run


def shard(path, index, *, count=2, of="abc", complete=True, outcome="passed", **settings):
    (folder := RunFolder(path)).path.mkdir()
    times = {"started": "2030-01-01T00:00:00+00:00", "finished": None, "stopped": None}
    part = {"shard": {"index": index, "count": count, "of": of}, "complete": complete}
    made = {"command": ["pytest"], "versions": {}, "git": None, "settings": settings}
    folder.write_manifest(times | part | made)
    folder.append(Record(case=f"t{index}", task="t", agent="a", test=f"t{index}", outcome=outcome))
    return path


def test_real_shards_keep_dependants_together_and_merge_into_one_run(project, merge):
    project.write(test_suite=SUITE)
    options = ("--webagent-screenshots=off", "-v")
    first = project.run("--webagent-shard=1/2", *options)
    second = project.run("--webagent-shard=2/2", *options)
    first.assert_outcomes(passed=2, deselected=2)
    assert ([e["seed"] for e in first.episodes], "test_after PASSED" in first.text) == ([0], True)
    assert project.run("--webagent-shard=9/9").ret == 0

    code, said = merge(second.folder, first.folder, "--out=whole", "--fail-under=60")
    assert (code, "gate passed: success 66.7% (2 of 3)" in said) == (0, True)
    whole = RunFolder(project.path / "whole")
    assert [record.seed for record in whole.records()] == [0, 1, 2]
    assert all((whole.path / record.trace / "trace.json").exists() for record in whole.records())
    manifest = json.loads(whole.manifest.read_text())
    assert manifest["complete"]
    assert "shard" not in manifest["settings"]
    assert merge(first.folder, second.folder, "--fail-under=70")[0] == 1
    assert merge(first.folder, second.folder, "--baseline=b.jsonl", "--baseline-update")[0] == 0
    assert merge(first.folder, second.folder, "--baseline=b.jsonl")[0] == 0


@pytest.mark.parametrize(
    ("selection", "why"),
    [((), "gone"), (("-n1",), "gone"), (("--ignore=test_suite.py", "."), "not selected")],
)
def test_a_pass_is_not_lost_by_deleting_its_test(project, merge, selection, why):
    project.write(test_suite="def test_one(): pass\ndef test_two(): pass")
    project.write(test_other="def test_other(): pass")
    passes = [Record(case=f"test_suite.py::{n}", task=n, agent="a", outcome="passed") for n in "ab"]
    (project.path / "baseline.json").write_text(Baseline(passes).text())
    shards = [project.run(f"--webagent-shard={n}/2", *selection).folder for n in (1, 2)]
    RunFolder(shards[0]).append(passes[0])
    code, said = merge(*shards, "--baseline=baseline.json")
    assert f"test_suite.py::b (had passed, {why})" in said
    assert code == (why == "gone")


def test_a_deleted_task_is_seen_by_each_shard_and_in_the_whole(project, merge, site):
    def shards(*names, gate=()):
        tasks = [{"id": n, "goal": "Look", "url": url, "check": {"answer": "yes"}} for n in names]
        (project.path / "own.json").write_text(json.dumps({"tasks": tasks}))
        options = ("--webagent-benchmark=own.json", "--webagent-agent=quitter:Quitter", *gate)
        return [project.run(*options, f"--webagent-shard={n}/2") for n in (1, 2)]

    url = site.page("/", "Hello")
    project.write(
        quitter="class Quitter:\n def act(self, seen): return 'send_msg_to_user(\"yes\")'"
    )
    before = [run.folder for run in shards("a", "b", "c")]
    assert merge(*before, "--baseline=b.json", "--baseline-update")[0] == 0
    runs = shards("a", "b", gate=["--webagent-baseline=b.json"])
    assert [run.ret for run in runs] == [1, 1]
    code, said = merge(*(run.folder for run in runs), "--baseline=b.json")
    assert (code, "own/c (had passed, gone)" in said) == (1, True)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"index": 1}, "shard 1/2 is given twice"),
        ({"index": 2, "count": 3}, "one is of 2, and the other of 3"),
        ({"index": 2, "of": "xyz"}, "cut from different selections"),
        ({"index": 2, "max_steps": ["3"]}, "--webagent-max-steps went from not set to 3"),
    ],
)
def test_shards_that_do_not_belong_together_are_refused(tmp_path, merge, other, message):
    shards = shard(tmp_path / "a", 1), shard(tmp_path / "b", **other)
    code, said = merge(*shards, "--out", tmp_path / "whole")
    assert (code, message in said) == (2, True)
    assert not (tmp_path / "whole").exists()


def test_what_is_missing_or_would_be_overwritten_is_refused(tmp_path, merge):
    one, two = shard(tmp_path / "a", 1), shard(tmp_path / "b", 2)
    assert merge(one) == (2, "webagent merge: shard 2/2 is missing\n")
    assert "is not a run folder" in merge(one, tmp_path)[1]
    assert "is inside a shard" in merge(one, two, "--out", one)[1]
    assert "is not empty" in merge(one, two, "--out", tmp_path)[1]
    assert "Write 90 for 90%, or 0.9% if" in merge(one, two, "--fail-under-reward=0.9")[1]
    assert "--fail-under must be at most 100" in merge(one, two, "--fail-under=101")[1]
    shutil.copy(one / "episodes.jsonl", two)
    assert "the episode t1|a is in more than one shard" in merge(one, two)[1]
    RunFolder(two).write_manifest({"shard": {"index": 2, "count": 2, "of": "abc"}})
    assert "run.json is damaged: it has no 'started'" in merge(one, two)[1]


def test_a_pass_is_not_lost_by_skipping_its_test(tmp_path, merge):
    shards = shard(tmp_path / "a", 1), shard(tmp_path / "b", 2)
    passes = [Record(case=f"t{n}", task="t", agent="a", outcome="passed") for n in (1, 2, 3)]
    (file := tmp_path / "baseline.json").write_text(Baseline(passes).text())
    assert merge(*shards, f"--baseline={file}")[0] == 0
    RunFolder(shards[1]).append_event({"test": "t3", "outcome": "skipped"})
    code, said = merge(*shards, f"--baseline={file}")
    assert (code, "t3 (passed -> skipped)" in said) == (1, True)


def test_each_job_may_have_its_own_proxy_memory_and_report(tmp_path, merge):
    one = shard(tmp_path / "a", 1, proxy=["http://a"], memory_file=["a.db"])
    two = shard(tmp_path / "b", 2, proxy=["http://b"], memory_file=["b.db"])
    (two / "report").mkdir()
    assert merge(one, two, "--out", tmp_path / "whole")[0] == 0
    assert not (tmp_path / "whole" / "report").exists()


def test_a_shard_that_is_unfinished_or_broken_fails_the_gate(tmp_path, merge):
    one = shard(tmp_path / "a", 1)
    code, said = merge(one, shard(tmp_path / "b", 2, complete=False), "--fail-under=0")
    assert (code, "the run was cut short" in said) == (1, True)
    assert merge(one, shard(tmp_path / "c", 2, outcome="error"), "--fail-under=0")[0] == 1
    RunFolder(shard(tmp_path / "d", 2)).append_event({"test": "test_plain", "outcome": "failed"})
    code, said = merge(one, tmp_path / "d", "--fail-under=0")
    assert (code, "test_plain" in said) == (1, True)
