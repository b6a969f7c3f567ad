import csv
import json
import shutil
from pathlib import Path

import pytest

from pytest_webagent import load_run
from pytest_webagent.cli import main

SAMPLE = Path(__file__).with_name("samples") / "1"
OUTCOMES = {"assistantbench/colours": "failed", "tasks/capital": "passed", "tasks/secret": "failed"}


@pytest.fixture
def here(project):
    shutil.copytree(SAMPLE, project.path, dirs_exist_ok=True)
    return project.path


def arguments():
    command = json.loads((SAMPLE / "run" / "run.json").read_text())["command"]
    return [word for word in command if word.startswith("--webagent-")]


def test_a_run_opens_whole(here):
    run = load_run("run")
    stored = map(json.loads, (here / "run" / "episodes.jsonl").read_text().splitlines())
    for record, line in zip(run, sorted(stored, key=lambda line: line["id"]), strict=True):
        assert record.to_json().items() >= line.items()
        [step] = run.trace(record)["steps"]
        assert step["actions"] == [f"send_msg_to_user({record.answer!r})"]
    assert {record.task: record.outcome for record in run} == OUTCOMES
    assert (run.complete, run.mean_reward()) == (True, pytest.approx(2 / 7))
    assert main(["report", "run"]) == main(["compare", "run", "run"]) == 0


def test_its_evidence_is_graded_again(here):
    (here / "better.jsonl").write_text(
        json.dumps({"id": "colours", "task": "?", "answer": load_run("run").records[0].answer})
    )
    assert main(["rescore", "run", "--data=better.jsonl"]) == 0
    assert load_run("run-rescored").records[0].outcome == "passed"


def test_a_run_is_resumed(here, project):
    lines = (log := here / "run" / "episodes.jsonl").read_text()
    result = project.run(*arguments(), "--webagent-resume", out="run")
    assert (result.ret, log.read_text()) == (0, lines), result.text
    assert "50.0% (1 of 2" in result.text


def test_a_task_file_replays_from_cassettes_and_hars_through_a_baseline(here, project):
    result = project.run(*arguments(), "--webagent-cassettes=run")
    assert {line["task"]: line["outcome"] for line in result.episodes} == OUTCOMES, result.text
    assert "gate passed" in result.text
    result.assert_outcomes(passed=1, xfailed=2)


def test_a_journal_keeps_its_rows(here):
    def rows():
        return list(csv.DictReader((here / "journal.csv").read_text().splitlines()))

    before = rows()
    assert main(["journal", "run", "--file=journal.csv", "--comment=again"]) == 0
    assert [row["avg_reward"] for row in rows()] == ["0.286", "0.5"] * 2
    assert all(now.items() >= then.items() for now, then in zip(rows(), before, strict=False))


def test_a_memory_is_listed(here, capsys):
    assert main(["memory", "127.0.0.1", "--json", "--memory-file=memory.db"]) == 0
    runs = {run["goal"]: run for run in json.loads(capsys.readouterr().out)["runs"]}
    assert len(runs) == 3
    assert runs["What is the capital of France?"]["result"] == "passed"
    assert runs["Which word am I thinking of?"]["lesson"]


def test_a_cassette_of_format_2_replays_and_its_run_is_exported(project):
    shutil.copytree(SAMPLE.with_name("2"), project.path, dirs_exist_ok=True)
    [stored] = load_run("run")
    recorded = ("--webagent-cassettes=cassettes", f"--webagent-model={stored.model}")
    episode = project.miniwob("click-test", *recorded).episode
    assert (episode["outcome"], episode["replay"]) == ("passed", "exact")
    assert main(["export", "run", "--format=chat", "--out=chat.jsonl"]) == 0
    reply = json.loads((project.path / "chat.jsonl").read_text())["messages"][-1]["content"]
    assert reply == load_run("run").trace(stored)["steps"][0]["reply"]
