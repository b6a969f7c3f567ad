import pytest

from pytest_webagent.core.errors import setting
from pytest_webagent.results.baseline import Baseline
from pytest_webagent.results.gate import RunFacts, judge
from pytest_webagent.results.update import update_baseline
from tests.support.records import records


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "new" / "baseline.json"
    assert update_baseline(path, records("PPF"), RunFacts(complete=True)).passed
    return path


def held(path):
    episodes = sorted(Baseline.read(path).records, key=lambda r: (r.agent, r.case))
    return " ".join(f"{r.agent}:{r.task[-1]}{r.outcome[0].upper()}" for r in episodes)


@pytest.mark.parametrize(
    ("run", "absent", "complete", "passed", "expected"),
    [
        (records(".F.P"), "not selected", True, True, "mine:0P mine:1F mine:2F mine:3P"),
        (records(".F"), "gone", True, True, "mine:1F"),
        (records("SF"), "not played", True, True, "mine:1F"),
        (records(".F"), "gone", False, False, "mine:0P mine:1F mine:2F"),
        (records("ES.P"), "gone", True, False, "mine:0P mine:1P mine:2F mine:3P"),
        (records("SSS"), "gone", True, False, "mine:0P mine:1P mine:2F"),
        (records("F", drifted=True), "gone", True, False, "mine:0P mine:1P mine:2F"),
        (records("FF", agent="new"), "not selected", True, True, "mine:2F new:0F new:1F"),
        (
            records("PPP", agent="ref", scripted=True),
            "gone",
            True,
            False,
            "mine:0P mine:1P mine:2F",
        ),
        (
            [*records("P"), *records("F", agent="new")],
            "not selected",
            True,
            True,
            "mine:0P mine:1P mine:2F new:0F",
        ),
    ],
)
def test_an_update_merges_and_a_broken_run_loses_nothing(
    path, run, absent, complete, passed, expected
):
    circumstances = RunFacts(complete=complete, absence=lambda _: absent)
    verdict = update_baseline(path, run, circumstances, accept_regressions=True)
    assert (verdict.passed, held(path)) == (passed, expected)
    assert not passed or judge(run, Baseline.read(path), circumstances).passed


@pytest.mark.parametrize(
    ("run", "absent", "complete", "replaced"),
    [
        (records("PPPF"), "gone", True, True),
        (records(".PP"), "gone", True, True),
        (records("PPEP"), "gone", True, True),
        ([*records("PPP"), *records("FFF", agent="new")], "gone", True, True),
        (records("FPP"), "gone", True, False),
        (records("SPP"), "gone", True, False),
        (records("UPP"), "gone", True, False),
        (records("EPP"), "gone", True, False),
        (records(".PP"), "not played", True, False),
        (records(".PP"), "gone", False, False),
        (records(".PPF"), "gone", True, False),
        (records("FPP", agent="new"), "gone", True, False),
        (records("EPP", agent="new"), "gone", True, False),
    ],
)
def test_nothing_is_replaced_if_a_pass_would_be_lost(path, run, absent, complete, replaced):
    before, cassette, recording = path.read_text(), path.with_name("old"), path.with_name("new")
    recording.write_text("recorded")
    circumstances = RunFacts(complete=complete, absence=lambda _: absent)
    verdict = update_baseline(path, run, circumstances, recordings={cassette: recording})
    assert (path.read_text() != before, cassette.exists()) == (replaced, replaced)
    assert (setting("accept_regressions") in verdict.headline) != replaced


def test_lower_credit_and_a_test_that_now_fails_are_losses_too(tmp_path):
    path, whole = tmp_path / "baseline.json", RunFacts(complete=True)
    [better], [worse] = (records("F", reward=r, partial_credit=True) for r in (0.8, 0.4))
    assert update_baseline(path, [better], whole, tolerated=[better.id]).passed
    assert not update_baseline(path, [worse], whole, tolerated=[worse.id]).passed
    assert not update_baseline(path, [better], whole).passed


def test_a_file_that_cannot_be_written_leaves_all_the_others(path):
    before, cassette = path.read_text(), path.with_name("cassette")
    recordings = {cassette: path, path / "under-a-file": path}
    whole = RunFacts(complete=True)
    assert not update_baseline(path, records("PPP"), whole, recordings=recordings).passed
    assert (path.read_text(), list(path.parent.iterdir())) == (before, [path])


def test_one_agents_update_keeps_the_others(path):
    whole = RunFacts(complete=True, absence=lambda _: "gone")
    update_baseline(path, [*records("PPF"), *records("FFP", agent="new")], whole)
    update_baseline(path, records("PPP"), whole)
    assert held(path) == "mine:0P mine:1P mine:2P new:0F new:1F new:2P"


def test_a_damaged_file_is_not_written_over(path):
    path.write_text("<<<<<<< HEAD\n")
    verdict = update_baseline(path, records("P"), RunFacts(complete=True))
    assert "merge-conflict" in verdict.headline
    assert path.read_text() == "<<<<<<< HEAD\n"
