import json
from dataclasses import replace

import pytest

from pytest_webagent.benchmarks.grading.evidence import Evidence
from pytest_webagent.cli import main
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Record
from pytest_webagent.results.resume import RunHistory, check_settings
from pytest_webagent.settings import Settings
from tests.support.model_server import ModelServer

LIMITS = {"scoring": "strict", "max_steps": 30}
TITLE = {"url": "last", "locator": "document.title", "required_contents": {"exact_match": "Paid"}}
CHECKS = {
    1: {"eval_types": ["string_match"], "reference_answers": {"must_include": ["12"]}},
    2: {"eval_types": ["string_match"], "reference_answers": {"fuzzy_match": ["a lot"]}},
    3: {"eval_types": ["program_html"], "program_html": [TITLE]},
}


def config(number, check=None):
    return {
        "task_id": number,
        "intent": "Ask",
        "start_url": "__MAP__",
        "eval": check or CHECKS[number],
    }


@pytest.fixture
def run(tmp_path):
    """1 passes by upstream's rule alone, 2 lacked a judge, 3 read a page, and 4 crashed."""
    (folder := RunFolder(tmp_path / "run")).path.mkdir()
    folder.write_manifest({"settings": {"scoring": ["strict"]}, "kept": 1})
    base = Record(case="", task="", agent="a", outcome="failed", ending="answered", limits=LIMITS)
    base = replace(base, strict_passed=False, upstream_passed=True)
    error = {"outcome": "error", "strict_passed": None, "upstream_passed": None}
    changes = [
        {},
        error | {"ending": "grader"},
        {"outcome": "passed"},
        error | {"ending": "browser"},
    ]
    for number, change in enumerate(changes, start=1):
        name, trace = f"webarena/{number}", f"episodes/{number}"
        (folder.path / trace).mkdir(parents=True)
        (folder.path / trace / "000.jpg").write_bytes(b"picture")
        if number in CHECKS:
            evidence = Evidence(config(number), {}, "answered", "112", "about:blank", "It answered")
            evidence.readings = {'["last", "document.title"]': "Paid"} if number == 3 else {}
            (folder.path / trace / "evidence.json").write_bytes(evidence.files()["evidence.json"])
        folder.append(
            replace(base, case=name, task=name, benchmark="webarena", trace=trace, **change)
        )
    other = replace(base, case="miniwob/x", task="miniwob/x", benchmark="miniwob")
    folder.append(replace(other, **error))
    with folder.log.open("a") as log:
        log.write(json.dumps(replace(other, attempt=2).to_json() | {"later": "field"}) + "\n")
    return folder.path


def rescore(run, *options, code=0):
    assert main(["rescore", str(run), *options]) == code
    return RunFolder(run.with_name(f"{run.name}-rescored"))


def outcomes(folder):
    return [record.outcome for record in folder.records()]


def contents(path):
    return {file.relative_to(path): file.read_bytes() for file in path.rglob("*") if file.is_file()}


def test_another_rule_into_a_copy_that_loses_nothing(run, capsys):
    before = contents(run)
    out = rescore(run, "--scoring=upstream")

    assert outcomes(out) == ["passed", "error", "passed", "error", "passed"]
    assert {record.limits["scoring"] for record in out.records()} == {"upstream"}
    assert contents(run) == before
    assert contents(out.path).keys() == before.keys()
    lines = [json.loads(line) for line in out.log.read_text().splitlines()]
    assert (len(lines), lines[-1]["later"], out.read_manifest()["kept"]) == (6, "field", 1)
    text = capsys.readouterr().out
    assert "webarena/1|a: failed -> passed" in text
    assert "Need --judge-model, and are unchanged (1):\n  webarena/2|a" in text
    assert "what was read then (1):\n  webarena/3|a" in text
    assert "Need the live site, and are unchanged (1):\n  webarena/4|a" in text
    assert "After: 3 of 5 passed, with 2 in error" in text


def test_a_resume_or_merge_sees_the_new_rule_and_outcomes(run):
    folder = RunFolder(run)
    folder.append(replace(folder.records()[0], test="test_one"))
    folder.append_event({"test": "test_one", "outcome": "failed", "passed": False})
    out = rescore(run, "--scoring=upstream")
    check_settings(out.read_manifest(), Settings({"scoring": "upstream"}), run)
    history = RunHistory(out)
    assert (history.tests["test_one"].outcome, history.state.finished["test_one"]) == (
        "passed",
        True,
    )


def test_an_episode_that_failed_an_assert_stays_failed(run):
    folder = RunFolder(run)
    for record in folder.records()[::2]:
        folder.append(replace(record, outcome="failed", reason="the test failed: assert 1 == 2"))
    assert outcomes(rescore(run, "--scoring=upstream"))[::2] == ["failed"] * 3


def test_a_judge_is_recorded_costed_and_not_needed_again(run, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    with ModelServer(["correct", "Hmm"]) as server:
        judge = f"--judge-model=openai/judge,base_url={server.url},input_price=1,output_price=10"
        out = rescore(run, judge)
        worse = rescore(out.path, judge, f"--out={run.parent / 'run-rescored-rescored'}", code=1)

    judged = out.records()[1]
    assert (judged.outcome, judged.ending, judged.detail) == ("passed", "answered", "It answered")
    assert (judged.cost, judged.judge_cost) == (0, pytest.approx(0.0002))
    assert [path.parent.name for path in out.path.rglob("*.yaml")] == ["2"]
    assert worse.records()[1].ending == "grader"
    assert main(["rescore", str(out.path), f"--out={run.parent / 'again'}"]) == 0
    assert RunFolder(run.parent / "again").records() == out.records()


def test_other_checks_apply_unless_they_need_a_new_reading(run, tmp_path, capsys):
    mended = CHECKS[1] | {"reference_answers": {"must_include": ["112"]}}
    moved = CHECKS[3] | {"program_html": [TITLE | {"locator": "document.URL"}]}
    (tmp_path / "tasks.json").write_text(json.dumps([config(1, mended), config(3, moved)]))
    out = rescore(run, f"--data={tmp_path / 'tasks.json'}")
    assert outcomes(out) == ["passed", "error", "passed", "error", "failed"]
    assert "are unchanged (2):\n  webarena/3|a\n  webarena/4|a" in capsys.readouterr().out


def test_bad_input_leaves_nothing_behind(run, capsys):
    rescore(run.parent, code=2)
    rescore(run, f"--out={run}", code=2)
    rescore(run, f"--out={run.parent}", code=2)
    (run / "episodes/1/evidence.json").write_text('{"format": 2}')
    rescore(run, code=2)
    errors = capsys.readouterr().err.splitlines()
    wanted = ["is not a run folder", "inside the run", "is there already", "has a later format"]
    assert all(words in line for words, line in zip(wanted, errors, strict=True))
    assert list(run.parent.iterdir()) == [run]
