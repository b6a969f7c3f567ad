import random
from itertools import product
from pathlib import Path
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.results import paired
from pytest_webagent.results.baseline import Baseline
from pytest_webagent.results.gate import RunFacts, judge
from pytest_webagent.results.paired import p_of_drop, paired_difference
from tests.support.records import record

quick = settings(derandomize=True, max_examples=80, deadline=None, database=None)
scores = st.lists(
    st.tuples(st.sampled_from("abcdefghijkl"), st.booleans(), st.booleans()), min_size=1
)

# Each task's chance of a pass: 70% in all, with 25 coin flips.
AGENT = [1.0] * 75 + [0.5] * 25 + [0.0] * 25
WORSE = [chance * 55 / 70 for chance in AGENT]


def alarms(after, trials):
    """How often the gate fails a live run, each time against a baseline drawn anew."""
    luck = random.Random(0)
    tasks = [[record(n, letter, live_calls=1) for letter in "FP"] for n in range(len(AGENT))]

    def play(agent):
        return [task[luck.random() < chance] for task, chance in zip(tasks, agent, strict=True)]

    whole = RunFacts(complete=True)
    return fmean(not judge(play(after), Baseline(play(AGENT)), whole).passed for _ in range(trials))


def measured_rates(trials):
    false_alarms, caught = alarms(AGENT, trials), alarms(WORSE, trials)
    assert false_alarms <= 0.05
    assert caught >= 0.90
    return false_alarms, caught


def test_the_gate_seldom_blames_luck_and_catches_a_true_drop():
    assert fmean(AGENT) - fmean(WORSE) == pytest.approx(0.15)
    measured_rates(200)


@pytest.mark.slow
def test_the_docs_give_the_gates_measured_rates():
    false_alarms, caught = measured_rates(1000)
    docs = (Path(__file__).parents[2] / "docs" / "gate.md").read_text()
    assert f"failed {false_alarms:.1%} of an unchanged agent's runs, and {caught:.1%} for" in docs


def test_seeds_that_flip_together_raise_no_more_alarms():
    luck = random.Random(0)

    def run():
        flips = [(str(n), luck.random() < 0.5, luck.random() < 0.5) for n in range(25)]
        return paired_difference(flips * 5)

    differences = [run() for _ in range(400)]
    assert fmean(d.worse for d in differences) <= 0.05
    assert 0.92 <= fmean(d.low <= 0 <= d.high for d in differences) <= 0.99


@quick
@given(st.lists(st.integers(-6, 6), max_size=8))
def test_p_agrees_with_trying_every_sign(changes):
    sums = map(sum, product(*((change, -change) for change in changes)))
    assert p_of_drop(changes) == pytest.approx(fmean(total <= sum(changes) for total in sums))


def test_the_approximation_for_huge_runs_is_close(monkeypatch):
    changes = [1] * 180 + [-1] * 210 + [3] * 20 + [-3] * 23
    exact = p_of_drop(changes)
    monkeypatch.setattr(paired, "_MOST_EXACT_WORK", 0)
    assert p_of_drop(changes) == pytest.approx(exact, abs=0.002)


@quick
@given(scores)
def test_swapping_the_runs_mirrors_the_result(rows):
    one, other = paired_difference(rows), paired_difference((t, b, a) for t, a, b in rows)
    assert -1 <= one.low <= one.value + 1e-12
    assert one.value - 1e-12 <= one.high <= 1
    assert (other.low, other.high) == pytest.approx((-one.high, -one.low))
    assert other.p_better == pytest.approx(one.p_worse)
    assert not one.worse or 0 < one.smallest_drop <= -one.value + 1e-12


def flips(lost, gained, steady):
    rows = [(1, 0)] * lost + [(0, 1)] * gained + [(1, 1)] * steady
    return paired_difference((str(n), *row) for n, row in enumerate(rows))


@pytest.mark.parametrize("noise", [0, 1, 6, 20])
def test_the_smallest_drop_is_seen_and_one_episode_less_is_not(noise):
    even = flips(noise, noise, 60)
    needed = round(even.smallest_drop * even.episodes)
    assert flips(noise + needed, noise, 60 - needed).worse
    assert not flips(noise + needed - 1, noise, 61 - needed).worse


def test_four_tasks_can_show_no_drop_however_many_seeds():
    difference = paired_difference([(task, 1, 0) for task in "abcd"] * 50)
    assert (difference.worse, difference.smallest_drop) == (False, None)
