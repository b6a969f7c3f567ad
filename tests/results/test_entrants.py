import random
from itertools import combinations, product
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.results.entrants import compare_entrants
from pytest_webagent.results.statistics import holm
from tests.support.records import record, records

quick = settings(derandomize=True, max_examples=40, deadline=None, database=None)


def played(agent, tasks, **more):
    return [
        record(n, letter, seed, agent=agent, **more)
        for n, task in enumerate(tasks)
        for seed, letter in enumerate(task)
    ]


def only_entrant(episodes):
    [benchmark] = compare_entrants(episodes)
    [entrant] = benchmark.entrants
    return entrant


@quick
@given(st.lists(st.floats(0, 1), max_size=6))
def test_holm_equals_the_closed_test_of_every_subset(p_values):
    numbers = range(len(p_values))
    subsets = [each for size in numbers for each in combinations(numbers, size + 1)]
    expected = [
        max(min(1, len(s) * min(p_values[i] for i in s)) for s in subsets if number in s)
        for number in numbers
    ]
    assert holm(p_values) == pytest.approx(expected)


@quick
@given(st.lists(st.tuples(*[st.text("PFE", min_size=1, max_size=3)] * 2), min_size=1, max_size=8))
def test_p_equals_swapping_the_agents_task_by_task(tasks):
    one, two = zip(*tasks, strict=True)
    [benchmark] = compare_entrants([*played("one", one), *played("two", two)])
    changes = [sum((x == "P") - (y == "P") for x, y in zip(*t, strict=False)) for t in tasks]
    swapped = [
        sum(sign * change for sign, change in zip(signs, changes, strict=True))
        for signs in product((1, -1), repeat=len(tasks))
    ]
    [pair] = benchmark.pairs
    assert pair.success.p == pytest.approx(fmean(abs(s) >= abs(sum(changes)) for s in swapped))
    assert [pair.b, pair.a] == [entrant.name for entrant in benchmark.entrants]


def test_many_seeds_of_few_tasks_prove_nothing():
    [few] = compare_entrants([*played("good", ["P" * 20] * 4), *played("bad", ["F" * 20] * 4)])
    [many] = compare_entrants([*played("good", "P" * 6), *played("bad", "F" * 6)])
    assert (few.pairs[0].success.p, few.pairs[0].success.significant) == (0.125, False)
    assert (many.pairs[0].success.p, many.pairs[0].success.significant) == (1 / 32, True)


def test_equal_agents_seldom_seem_to_differ_though_some_pair_often_would_alone():
    chance, corrected, alone = random.Random(0), 0, 0
    made = {
        (a, n, x): played(a, [""] * n + [x * 2]) for a in "abcde" for n in range(25) for x in "PF"
    }
    for _ in range(100):
        run = [r for a in "abcde" for n in range(25) for r in made[a, n, chance.choice("PF")]]
        [benchmark] = compare_entrants(run)
        corrected += any(pair.success.significant for pair in benchmark.pairs)
        alone += any(pair.success.p <= 0.05 for pair in benchmark.pairs)
    assert corrected <= 5 < alone


@quick
@given(st.lists(st.text("PFE", min_size=1, max_size=5), min_size=1, max_size=5))
def test_the_figures_over_seeds_equal_drawing_every_k_seeds(tasks):
    rows, most = only_entrant(played("mine", tasks)).over_seeds, max(map(len, tasks))
    assert [row.k for row in rows] == ([*range(1, most + 1)] if most > 1 else [])
    for row in rows:
        draws = [[*combinations(task, row.k)] for task in tasks if len(task) >= row.k]
        assert row.tasks == len(draws)
        assert row.pass_at_k == pytest.approx(fmean(fmean("P" in d for d in t) for t in draws))
        assert row.pass_hat_k == pytest.approx(
            fmean(fmean({*d} == {"P"} for d in t) for t in draws)
        )


@pytest.mark.parametrize(
    ("episodes", "cost", "per_success"),
    [
        (records("PPFE", cost=0.5, judge_cost=9), 2, 1),
        (records("FF", cost=0.5), 1, None),
        (records("P", input_tokens=5), 0, 0),
        (records("P", scripted=True), 0, 0),
        (records("P"), None, None),
        ([record(0, cost=1), record(1, "F", cost=None)], None, None),
        ([record(0, cost=1), record(1, "E", ending="worker_crash")], None, None),
    ],
)
def test_a_cost_that_is_not_known_is_never_zero(episodes, cost, per_success):
    entrant = only_entrant(episodes)
    assert (entrant.cost, entrant.cost_per_success) == (cost, per_success)


def test_only_shared_episodes_of_one_benchmark_are_paired():
    other, shop = compare_entrants(
        [
            *records("PPPS", agent="one"),
            *records(".FPP", agent="two"),
            *records("....P", agent="apart"),
            *records("F", agent="two", benchmark="other"),
        ]
    )
    [pair] = shop.pairs
    assert (other.pairs, pair.a, pair.b, pair.reward) == ([], "two", "one", None)
    assert [each.after.task for each in pair.episodes] == ["shop/t1", "shop/t2"]
    assert [each.after.task for each in pair.differing] == ["shop/t1"]


def test_partial_credit_gets_a_test_of_its_own():
    high, low = (
        records("F" * 8, agent=f"a{reward}", reward=reward, partial_credit=True)
        for reward in (0.75, 0.25)
    )
    [pair] = compare_entrants([*high, *low])[0].pairs
    assert (pair.success.significant, pair.reward.significant) == (False, True)
    assert (pair.b, pair.reward.difference.value) == ("a0.75", 0.5)
