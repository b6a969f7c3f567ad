import random
from itertools import combinations
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.results.statistics import (
    completion_rate,
    mean_reward,
    pass_at_k,
    pass_hat_k,
    success_rate,
)
from tests.support.records import record, records

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)
suites = st.lists(st.text("PFE", min_size=1, max_size=5), min_size=1, max_size=12)


def seeded(tasks):
    return [record(n, x, seed) for n, task in enumerate(tasks) for seed, x in enumerate(task)]


def test_errors_are_misses_and_skips_are_left_out():
    rate = success_rate(records("PPFESU"))
    assert (rate.passed, rate.total) == (2, 4)
    assert success_rate(records("SU")) is None


def test_one_seed_gives_close_to_wilsons_interval():
    rate = success_rate(records("P" * 81 + "F" * 182))  # Wilson's is 0.2553 to 0.3662.
    assert (rate.low, rate.high) == pytest.approx((0.2553, 0.3662), abs=1e-4)


@quick
@given(suites)
def test_the_interval_holds_the_rate_and_mirrors_with_it(tasks):
    rate = success_rate(seeded(tasks))
    mirror = success_rate(seeded(t.translate(str.maketrans("PFE", "FPP")) for t in tasks))
    assert 0 <= rate.low <= rate.value <= rate.high <= 1
    assert rate.low < rate.high
    assert (mirror.low, mirror.high) == pytest.approx((1 - rate.high, 1 - rate.low))


@quick
@given(st.text("PF", min_size=2, max_size=30), st.integers(2, 6))
def test_seeds_that_always_agree_add_no_certainty(letters, seeds):
    once, often = success_rate(seeded(letters)), success_rate(seeded(x * seeds for x in letters))
    assert (often.low, often.high) == pytest.approx((once.low, once.high))


def test_the_interval_covers_the_truth_when_seeds_are_alike():
    chance, covered = random.Random(1), 0
    for _ in range(300):
        skills = chance.choices([0.05, 0.5, 0.95], k=30)
        rate = success_rate(seeded(chance.choices("PF", [s, 1 - s], k=4) for s in skills))
        covered += rate.low <= 0.5 <= rate.high
    assert 0.92 <= covered / 300 <= 0.99


@quick
@given(st.lists(st.booleans(), min_size=1, max_size=7), st.data())
def test_pass_at_k_agrees_with_counting_every_draw(outcomes, data):
    k = data.draw(st.integers(1, len(outcomes)))
    draws = list(combinations(outcomes, k))
    assert pass_at_k(sum(outcomes), len(outcomes), k) == pytest.approx(fmean(map(any, draws)))
    assert pass_hat_k(sum(outcomes), len(outcomes), k) == pytest.approx(fmean(map(all, draws)))


def test_mean_reward_is_given_only_for_partial_credit():
    assert mean_reward([record("a", "F", reward=0.5)]) is None
    assert mean_reward(records("PF", partial_credit=True)) == 0.5
    partly = record("a", "F", reward=0.5, partial_credit=True)
    assert mean_reward([partly, record("b", "E"), record("c", benchmark="other")]) == 0.25
    assert mean_reward([partly, record("b", "E", reward=1.0), record("c", "U")]) == 0.25


def test_the_completion_rate_weighs_each_key_node_alike():
    long, broken = record("a", "F", reward=0.5, key_nodes=6), record("b", "E", key_nodes=3)
    assert completion_rate([long, broken, record("c", key_nodes=1), record("d")]) == 0.4
    assert completion_rate(records("PF")) is None
