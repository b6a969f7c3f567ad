"""How every report tells the kinds of replay, and of red replay, apart."""

import csv
import json
import re

import pytest

from pytest_webagent import load_run
from pytest_webagent.cli import main
from pytest_webagent.plugin.report.allure.overview import write_categories
from pytest_webagent.plugin.report.allure.result import _message
from pytest_webagent.results import diagnosis
from pytest_webagent.results.baseline import Baseline
from pytest_webagent.results.decision import Gate
from pytest_webagent.results.gate import RunFacts
from pytest_webagent.results.progress import CircuitBreaker
from pytest_webagent.results.summary import scores
from pytest_webagent.runner.replay.replay import _NO_HEALING
from pytest_webagent.settings import FrontEnd, Settings
from tests.support.records import record, records, write_run

BROKE = record("broke", "F", replay="adapted", passed_when_recorded=True, reason="text: no")
CHANGED = record("changed", "E", ending="site_changed", detail="no button 'Save'")
MISSED = record("missed", "E", ending="cassette_miss", detail="the request differs")
REPLAYS = [record(kind, replay=kind) for kind in ("exact", "adapted", "healed")]


@pytest.mark.parametrize(
    ("letter", "fields", "found"),
    [
        ("F", {"replay": "exact", "passed_when_recorded": True}, "SITE_BROKE"),
        ("F", {"replay": "exact"}, "SITE_MAY_HAVE_BROKEN"),
        ("F", {"replay": "adapted", "passed_when_recorded": False}, None),
        ("F", {"replay": "adapted", "passed_when_recorded": True, "drifted": True}, None),
        ("F", {"replay": "healed", "passed_when_recorded": True}, "HEAL_FAILED"),
        ("F", {}, None),
        ("P", {"replay": "adapted", "passed_when_recorded": True}, None),
        ("E", {"passed_when_recorded": True}, None),
        ("E", {"ending": "site_changed"}, "SITE_CHANGED"),
        ("E", {"ending": "site_changed", "detail": "Healing does not apply."}, "BEYOND_HEALING"),
        ("E", {"ending": "site_changed", "detail": _NO_HEALING}, "EFFECT_LOST"),
        ("E", {"ending": "cassette_miss"}, "AGENT_CHANGED"),
        (
            "E",
            {"ending": "cassette_miss", "detail": "It has no recording, because "},
            "NOT_RECORDED",
        ),
        ("E", {"ending": "cassette_miss", "detail": "Record it with --webagent-har"}, None),
    ],
)
def test_a_red_replay_has_one_cause(letter, fields, found):
    assert diagnosis.diagnose(record("t", letter, **fields)) is (
        found and getattr(diagnosis, found)
    )


def test_only_a_changed_site_is_sent_to_heal_and_a_broken_one_to_no_recording():
    lines = list(diagnosis.diagnoses([MISSED, CHANGED, BROKE, *REPLAYS]))
    assert lines[::2] == [
        "the site broke (1): shop/broke-seed0",
        "the site changed (1): shop/changed-seed0",
        "the agent changed (1): shop/missed-seed0",
    ]
    assert "--webagent" not in lines[1]
    assert "--webagent-record=heal" in lines[3]
    assert "heal" not in diagnosis.EFFECT_LOST.advice


def test_the_gate_knows_from_its_baseline_which_failure_is_a_regression():
    baseline = Baseline([record("old", "P"), record("known", "F")])
    played = [record(task, "F", replay="exact") for task in ("old", "known")]
    gate = Gate(Settings({}, FrontEnd.COMMAND), baseline)
    report = gate.decide([*played, CHANGED], RunFacts(complete=True), (), {}).markdown()
    assert "the site broke (1): shop/old-seed0\n" in report
    assert "--webagent-record=heal" in report


def test_a_changed_site_never_stops_the_run():
    breaker = CircuitBreaker()
    assert not any(breaker.add(CHANGED) for _ in range(60))


def test_the_summary_counts_the_replays_and_marks_a_score_that_is_not_fresh():
    unhealed = record("unhealed", "F", replay="healed")
    text = "\n".join(scores([*REPLAYS, unhealed, *records("PF", agent="other", replay="exact")]))
    assert "replays  1 exact, 1 adapted, 1 healed, 1 failed to heal (not a fresh score)\n" in text
    assert "replays  2 exact, 0 adapted, 0 healed\n" in text
    assert "1. mine (not a fresh score): " in text
    assert "replays" not in "\n".join(scores(records("PF")))


def test_the_journal_takes_adapted_replays_only_by_force_and_says_so(tmp_path, capsys):
    run, journal = write_run(tmp_path / "run", REPLAYS), tmp_path / "journal.csv"
    assert main(["journal", str(run), f"--file={journal}"]) == 2
    objection = "it has 1 adapted and 1 healed replays, so it is not a fresh score"
    assert objection in capsys.readouterr().err
    assert main(["journal", str(run), f"--file={journal}", "--force"]) == 0
    [row] = csv.DictReader(journal.read_text().splitlines())
    assert objection in row["comment"]
    assert [row[f"n_{kind}"] for kind in ("exact", "adapted", "healed")] == ["1", "1", "1"]
    assert list(load_run(run).to_pandas()["replay"]) == ["adapted", "exact", "healed"]


def test_a_submission_from_an_adapted_replay_is_flagged(tmp_path, capsys):
    run = write_run(tmp_path / "run", records("U", benchmark="assistantbench", replay="adapted"))
    assert main(["export", str(run)]) == 1
    assert "1 adapted replay, so it is not a fresh score" in capsys.readouterr().err


def test_compare_names_the_replays_and_the_cause(tmp_path, capsys):
    runs = [write_run(tmp_path / "a", [record("broke")]), write_run(tmp_path / "b", [BROKE])]
    assert main(["compare", *map(str, runs)]) == 0
    text = capsys.readouterr().out
    assert f"the site broke (1): shop/broke-seed0\n  {diagnosis.SITE_BROKE.advice}" in text
    assert "warning: B has 1 adapted replay, so it is not a fresh score" in text
    main(["compare", *map(str, runs), "--format=json"])
    document = json.loads(capsys.readouterr().out)
    assert document["replays"]["b"] == {"exact": 0, "adapted": 1, "healed": 0}
    assert document["comparisons"][0]["regressed"][0]["b"]["replay"] == "adapted"


def test_allure_puts_each_red_replay_in_one_category_and_says_what_to_do(tmp_path):
    red = [BROKE, CHANGED, MISSED, record("plain", "F")]
    write_categories(tmp_path, red)
    rules = json.loads((tmp_path / "categories.json").read_text())
    assert [
        [r["name"] for r in rules if re.match(r["messageRegex"], _message(e))] for e in red
    ] == [
        ["Failed: the site broke"],
        ["Error: the site changed"],
        ["Error: the agent changed"],
        ["Failed: max_steps"],
    ]
    assert _message(CHANGED).endswith(diagnosis.SITE_CHANGED.advice)
