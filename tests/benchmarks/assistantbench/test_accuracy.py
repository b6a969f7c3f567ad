import json
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.benchmarks.assistantbench import AssistantBenchTask
from pytest_webagent.benchmarks.assistantbench.scoring import accuracy, aligned
from tests.support.shared import shared_data


def test_the_33_stored_scores_are_reproduced():
    path = shared_data("assistantbench/fallback_gpt4_seeplanact_predictions.jsonl")
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    sent = [r["answer"] if isinstance(r["answer"], str) else json.dumps(r["answer"]) for r in rows]
    scores = [accuracy(answer, row["gold_answer"]) for answer, row in zip(sent, rows, strict=True)]
    assert len(scores) == 33
    assert scores == pytest.approx([row["score"] for row in rows], abs=1e-12)


@pytest.mark.parametrize(
    ("answer", "expected", "score"),
    [
        ("$14,2", "14.2", 1),
        ("100", "200", 0.30685),
        ("[5]", "5", 1),
        ("about 5", "5", 0),
        ("-5", "5", 0),
        ("-10", "-5", 0.30685),
        ("The Blue Mug.", "blue mug", 1),
        ("blue cup", "blue mug", 0.5),
        ("route 65", "route 66", 0),
        ('["b", "x", "a1"]', "a1\nb", 2 / 3),
        ('{"name": "Ada", "fee": "$20"}', "{'name': 'Ada', 'fee': 20}", 1),
        ('[{"name": "Ada"}]', '{"name": "Ada", "fee": 20}\n{"name": "Bo", "fee": 1}', 1 / 3),
    ],
)
def test_each_kind_of_answer_earns_its_credit(answer, expected, score):
    assert accuracy(answer, expected) == pytest.approx(score, abs=1e-5)


_LEAVES = st.none() | st.booleans() | st.floats() | st.integers() | st.text("a1 ", max_size=3)
_JSON = st.recursive(
    _LEAVES, lambda v: st.lists(v) | st.dictionaries(st.just("a"), v), max_leaves=4
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(_JSON)
def test_no_answer_breaks_the_scorer(answer):
    for expected in ("-3", "0", "a 1", "a\n1 a", '{"a": 1}', '{"a": ["a"]}\n{"a": "a"}'):
        assert 0 <= accuracy(json.dumps(answer), expected) <= 1


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(1, 4), st.integers(1, 5), st.randoms(use_true_random=True))
def test_the_alignment_is_the_best_of_all_pairings(rows, columns, random):
    size = max(rows, columns)
    table = {(r, c): random.randrange(5) / 4 for r in range(rows) for c in range(columns)}
    best = max(sum(table.get(p, 0) for p in enumerate(each)) for each in permutations(range(size)))
    assert aligned(range(rows), range(columns), lambda *p: table[p]) == pytest.approx(best / size)


def test_the_pass_mark_decides_and_is_stated():
    near = AssistantBenchTask.compare("2020", "2024")
    assert (near.passed, near.partial_credit) == (False, True)
    assert near.reason.startswith("it scores 0.998022, and the pass mark is 1")
    assert AssistantBenchTask.compare("2020", "2024", pass_mark=0.9).passed
    assert AssistantBenchTask.compare(None, "2024").reward == 0
