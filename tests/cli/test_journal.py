import csv
import json
import shlex

import pytest

from pytest_webagent import load_run
from pytest_webagent.cli import main
from pytest_webagent.results.journal import AGENTLAB_COLUMNS
from tests.support.records import records, write_run


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "webagent-journal.csv"


def read(file, **options):
    with file.open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.DictReader(lines, **options))


def test_each_agent_gets_a_row_in_agentlabs_columns(file):
    episodes = [
        *records("PPPF", model="m", cost=0.5),
        *records("P", agent="reference", scripted=True, cost=None),
    ]
    git = {"commit": "abc", "dirty": True, "modified": [file.name]}
    run = write_run(file.parent / "r", episodes, git=git, versions={"browser": "156.0"})
    assert main(["journal", str(run), "--comment", '=CMD("a"),\nb']) == 0
    assert main(["journal", str(run)]) == 0
    first, second, _, _ = read(file)
    assert tuple(first)[:20] == AGENTLAB_COLUMNS
    assert first == first | {
        "agent_name": "mine",
        "model": "m",
        "date": "2026-03-04_05-06-07",
        "git_hash": "abc",
        "avg_reward": "0.75",
        "std_err": "0.217",
        "n_completed": "4/4",
        "n_err": "0",
        "cost": "2.0",
        "browser_version": "156.0",
        "comment": '\'=CMD("a"), b',
    }
    assert second["cost"] == ""
    assert "no model's score" in second["comment"]


@pytest.mark.parametrize(
    ("letters", "manifest", "reason"),
    [
        ("P", {"complete": False}, "incomplete"),
        ("P", {"settings": {"shard": ["1/2"]}}, "shard"),
        ("P", {"git": {"commit": "a"}, "resumed": [{"git": {"commit": "b"}}]}, "another commit"),
        ("P", {"git": {"commit": "a"}, "shards": [{"git": {"commit": "b"}}]}, "another commit"),
        ("P", {"shards": [{"git": {"dirty": True, "modified": ["a.py"]}}]}, "changes to a.py"),
        ("PE", {}, "1 error"),
        ("P", {"git": {"dirty": True, "modified": ["agent.py"]}}, "changes to agent.py"),
    ],
)
def test_a_doubtful_run_is_refused_unless_forced(file, capsys, letters, manifest, reason):
    run = str(write_run(file.parent / "r", records(letters), **manifest))
    assert main(["journal", run]) == 2
    assert reason in capsys.readouterr().err
    assert not file.exists()
    assert main(["journal", run, "--force"]) == 0
    assert reason in read(file)[0]["comment"]


def test_a_run_with_memory_is_marked(file):
    run = write_run(file.parent / "r", records("P"), settings={"memory": ["on"]})
    assert main(["journal", str(run)]) == 0
    assert read(file)[0]["comment"] == "with memory of earlier episodes"


def test_a_journal_from_a_spreadsheet_keeps_its_form(file):
    file.write_bytes('\ufeffBenchmark;Agent_Name;mine\r\nold;"a;b";x'.encode())
    assert main(["journal", str(write_run(file.parent / "r", records("PF")))]) == 0
    old, new = read(file, delimiter=";")
    assert (old["Agent_Name"], old["mine"]) == ("a;b", "x")
    assert (new["Benchmark"], new["Agent_Name"], new["avg_reward"]) == ("shop", "mine", "0.5")
    assert file.read_bytes().count(b"\n") == file.read_bytes().count(b"\r\n") == 3


def test_another_kind_of_file_is_left_alone(file, capsys):
    file.write_text("name,price\nmug,3\n")
    assert main(["journal", str(write_run(file.parent / "r", records("P")))]) == 2
    assert "is not a journal" in capsys.readouterr().err
    assert file.read_text() == "name,price\nmug,3\n"


def test_a_real_runs_row_holds_the_command_that_repeats_it(project, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PYTEST_WEBAGENT_SEEDS", "7")
        first = project.miniwob("click-button,click-test", "-k", "button")
    assert main(["journal", str(first.folder)]) == 0
    [row] = read(project.path / "webagent-journal.csv")
    manifest = json.loads((first.folder / "run.json").read_text())
    assert row["browser_version"] == manifest["versions"]["browser"]
    assert row["benchmark_version"] == "1.1.0"
    again = project.run(*shlex.split(row["command"])[1:])
    [old], [new] = load_run(first.folder), load_run(again.folder)
    assert (new.id, new.digest) == ("miniwob/click-button-seed7|reference", old.digest)
