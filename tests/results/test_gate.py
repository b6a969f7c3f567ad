from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pytest_webagent.core.errors import setting
from pytest_webagent.results.baseline import Baseline
from pytest_webagent.results.gate import RunFacts, judge
from tests.support.records import record, records

REMEMBERING = records("P", conditions={"memory": True})


def gate(before, after, *, complete=True, failures=(), absent="not selected", **options):
    before, after = (records(x) if isinstance(x, str) else x for x in (before, after))
    circumstances = RunFacts(complete=complete, failures=failures, absence=lambda _: absent)
    return judge(after, None if before is None else Baseline(before), circumstances, **options)


def live(letters, **more):
    return records(letters, live_calls=1, **more)


def test_each_change_is_listed_above_the_verdict():
    assert gate("PFFP.", "FPF.P").lines() == [
        "regressed (1):",
        "  shop/t0-seed0 (passed -> failed, max_steps)",
        "fixed (1):",
        "  shop/t1-seed0 (failed -> passed, done)",
        "new (1):",
        "  shop/t4-seed0 (passed)",
        "missing (1):",
        "  shop/t3-seed0 (had passed, not selected)",
        "gate FAILED: 1 episode regressed",
    ]


@pytest.mark.parametrize(
    ("before", "after", "options", "fault"),
    [
        ("PF", "PF", {}, None),
        ("PF", "PS", {}, None),
        ("PP", "P.", {}, None),
        ("PF", "P.", {"absent": "gone"}, None),
        ("PP", "P.", {"absent": "gone"}, "1 episode that had passed went missing"),
        ("PP", "P.", {"absent": "not played"}, "1 episode regressed"),
        ("PP", "PS", {}, "1 episode regressed"),
        ("PP", "PU", {}, "1 episode regressed"),
        ("P.", "PF", {}, "1 new episode failed"),
        ("P.", ".P", {}, "no episode of this run is in the baseline"),
        ("", "P", {}, "no episode of this run is in the baseline"),
        ("P", "", {}, "no episode ran"),
        ("F", "S", {}, "no episode was graded"),
        ("PF", "PE", {}, "1 episode ended in an error"),
        ("P", "P", {"complete": False}, "cut short"),
        ("P", "P", {"failures": ["test_a.py::test_b"]}, "no episode accounts for"),
        ("P", records("P", drifted=True), {}, "1 replay drifted"),
        ("P", records("P", drifted=True), {"allow_drift": True}, None),
        (None, "PF", {"fail_under": 50}, None),
        (None, "P" * 29 + "F" * 71, {"fail_under": 29}, None),
        (None, "PF", {"fail_under": 50.1}, "50.0% (1 of 2) is below 50.1%"),
        (None, "PPPE", {"fail_under": 0}, "error"),
        (None, "", {"fail_under": 0}, "no episode ran"),
        ("PF", "PF", {"fail_under": 60}, "is below 60%"),
        ("PP", "PF", {"fail_under": 10}, "regressed"),
        ("P" * 30, live("F" * 4 + "P" * 26), {}, None),
        ("P" * 30, live("F" * 5 + "P" * 25), {}, "more than chance explains"),
        ("P" * 30, live("S" * 5 + "P" * 25), {}, "more than chance explains"),
        ("P" * 30, live("F" + "P" * 29), {"rule": "exact"}, "1 episode regressed"),
        ("P" * 29, live("F" + "P" * 29), {}, "1 episode regressed"),
        (
            "P" * 30,
            [replace(r, task="one") for r in live("F" + "P" * 29)],
            {},
            "1 episode regressed",
        ),
        ("P" * 30, live("F" + "P" * 29, task_file=True), {}, "1 episode regressed"),
        ("P" * 30, live("F" + "P" * 29, benchmark=None), {}, "1 episode regressed"),
        ("P" * 4 + "F" * 26, live("P" * 4 + "F" * 26), {}, None),
        ("P" * 4 + "F" * 26, live("F" * 30), {}, "4 episodes regressed"),
        ("PPPP", live("PPPP"), {"rule": "paired"}, "no drop at all could have failed"),
        ("P" * 9, "FPPPPPPPP", {"rule": "paired"}, None),
        ("P" * 9, live("PPPPPPPPE"), {}, "error"),
        (
            "P" * 30,
            [*live("." + "P" * 29), *records("F", replayed_calls=2)],
            {},
            "1 replayed episode regressed",
        ),
        (None, [*records("P"), *records(".S", blocked=True)], {"fail_under": 51}, "(1 of 2)"),
        (None, "PS", {"fail_under": 100}, None),
        (None, records("S", blocked=True), {"fail_under": 0}, "no episode was graded"),
        ("P", records("P", conditions={"memory": True}), {}, None),
        (REMEMBERING, records("P", conditions={"memory": False}, replayed_calls=1), {}, None),
        (REMEMBERING, live("P", conditions={"memory": False}), {}, "memory on -> off"),
        (records("P", conditions={"judge": "a"}), "P", {}, None),
        (
            records("P", limits={"actions": "a,b"}),
            records("P", limits={"actions": "b,a"}),
            {},
            None,
        ),
        ("PP", records("PP", agent="other", model="new"), {}, None),
        ("PP", records("PF", agent="other", model="new"), {}, "1 episode regressed"),
        ("PF", records("PP", agent="reference", scripted=True), {}, "scripted agent reference"),
        (records("P", scripted=True), records("P", scripted=True), {}, None),
    ],
)
def test_the_verdict(before, after, options, fault):
    verdict = gate(before, after, **options)
    assert verdict.passed == (fault is None), verdict.headline
    assert (fault or "gate passed") in verdict.headline


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from("PF"), st.sampled_from("PFESU")), min_size=1))
def test_a_run_with_no_model_passes_only_if_it_keeps_every_pass(pairs):
    before, after = ("".join(side) for side in zip(*pairs, strict=True))
    kept = all(new == "P" for old, new in pairs if old == "P")
    assert gate(before, after).passed == (kept and "E" not in after and bool({*after} & {*"PF"}))


def test_a_live_run_gives_the_difference_its_interval_and_its_reach():
    lines = gate("P" * 16 + "FFFF", live("FF" + "P" * 15 + "FFF"), rule="paired").lines()
    assert lines[-3:] == [
        "success 80.0% -> 75.0%: -5.0 points (95% interval -22.3 to +13.2; "
        "20 episodes of 20 tasks)",
        "the smallest drop that this run could have seen: 30.0 points",
        "gate passed: success -5.0 points, no drop beyond chance (paired test, p = 0.5)",
    ]


def test_a_large_benchmark_does_not_lend_its_rule_to_a_small_one():
    def small(letter):
        return record("x", letter, case="small/x", benchmark="small", live_calls=1)

    before, after = [*records("P" * 30), small("P")], live("F" + "P" * 29)
    assert gate(before, [*after, small("P")]).passed
    assert gate(before, [*after, small("F")]).faults == ["1 episode regressed"]


def test_a_good_agent_does_not_cover_for_a_bad_one():
    both = [*records("PF", agent="a"), *records("FP", agent="b")]
    assert gate(both, both).passed
    alone = gate(both, both[:2], absent="gone")
    assert (alone.passed, alone.lists["missing"]) == (True, [])
    swapped = gate(both, [*records("PP", agent="a"), *records("FF", agent="b")])
    assert swapped.headline == "gate FAILED: b: 1 episode regressed"
    floor = gate(None, [*records("PP", agent="a"), *records("PF", agent="b")], fail_under=70)
    assert floor.faults == ["b: success 50.0% (1 of 2) is below 70%"]


def test_a_changed_model_is_held_against_the_same_agent_and_a_stranger_against_none():
    both = [*records("P", agent="a", model="old"), *records("F", agent="b", model="old")]
    verdict = gate(both, records("F", agent="a", model="new"))
    assert not verdict.passed
    assert "a + new is held against the baseline of a + old" in verdict.lines()
    assert "holds a + old and b + old, but not c" in gate(both, records("P", agent="c")).headline


def test_what_a_short_run_did_not_reach_is_not_called_gone():
    both = [*records("PP", agent="a"), *records("PP", agent="b")]
    assert gate(both, both[:1], complete=False, absent="gone").lists["missing"] == [
        "a: shop/t1-seed0 (had passed, not reached)",
        "b: shop/t1-seed0 (had passed, not reached)",
    ]


@pytest.mark.parametrize(
    ("timeout", "also"), [(540, ""), (900, ", timeout 300 -> 900 in 2 episodes")]
)
def test_other_limits_fail_the_gate_and_a_timeout_that_follows_is_not_named(timeout, also):
    before = records("PP", limits={"max_steps": 5, "timeout": 300})
    assert gate(before, records("PP", limits={"max_steps": 9, "timeout": timeout})).faults == [
        f"limits differ from the baseline's: max_steps 5 -> 9 in 2 episodes{also} "
        f"(accept with {setting('baseline_update')})"
    ]


def test_lost_partial_credit_is_a_regression():
    before, after = (records("F" * 6, reward=r, partial_credit=True) for r in (0.8, 0.4))
    verdict = gate(before, after)
    assert verdict.lists["regressed"][0] == "shop/t0-seed0 (reward 0.8 -> 0.4)"
    assert verdict.figures == ["mean reward 80.0% -> 40.0%"]
    assert "FAILED: mean reward -40.0 points" in gate(before, after, rule="paired").headline
    assert "mean reward 40.0%" in gate(None, after, fail_under=0).figures
    assert gate(records("F", reward=0.8), records("F", reward=0.4)).passed


def test_a_floor_can_be_set_on_the_mean_reward():
    run = records("FF", reward=0.4, partial_credit=True)
    assert gate(None, run, fail_under_reward=40).lines() == [
        "success 0.0% (0 of 2)",
        "gate passed: mean reward 40.0% is at least 40%",
    ]
    assert gate(None, run, fail_under_reward=41).faults == ["mean reward 40.0% is below 41%"]
    assert not gate(None, run, fail_under=1, fail_under_reward=40).passed
    assert "no benchmark gave partial credit" in gate(None, "PP", fail_under_reward=0).headline


def test_a_name_stays_text():
    name = "```\n<img src=x>\x1b[2J\ngate passed"
    verdict = gate([record(name)], [record(name, "F")])
    assert all(line.isprintable() for line in verdict.lines())
    assert "<img" not in MarkdownIt().render(verdict.markdown())
