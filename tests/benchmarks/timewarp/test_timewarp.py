import json

import pytest

from pytest_webagent.benchmarks.grading.evidence import Evidence
from pytest_webagent.benchmarks.timewarp import TimeWarp
from pytest_webagent.benchmarks.timewarp.checks import score
from pytest_webagent.core.errors import EpisodeStop, InputError
from tests.support.arena import TASK_FILES, Scripted, needs_data

YES = {"must_include": ["yes"], "must_exclude": ["no", "^.*isn't.*$"], "scope": "first_sentence"}
ROUGHLY = {"number_match": {"value": 7_000_000, "rel_tolerance": 0.1}}
STEPS = {"list_match": {"items": ["a |OR| one", ["b", "two"]], "ordered": True, "forbidden": "c"}}


async def passes(kind, references, answer, judge=None):
    spec = {
        "eval_types": [kind] if isinstance(kind, str) else kind,
        "reference_answers": references,
    }
    verdict = await score(
        Evidence({"intent": "Ask", "eval": spec}, {}, "answered", answer, ""), judge
    )
    assert verdict.passed == verdict.upstream_passed != bool(verdict.reason)
    return verdict.passed


@pytest.mark.parametrize(
    ("kind", "references", "right", "wrong"),
    [
        ("string_match", YES, "**Yes.** There is no doubt", "Yes, it isn\u2019t"),
        ("string_match", {"must_include": ["e-mail", "10"]}, "É mail: 10", "e-mail: 100"),
        ("string_match", {"exact_match": ["a", "^b+$"]}, "`bb`.", "a b"),
        ("string_match", {"must_exclude": ["no"]}, "north", " "),
        ("exact_match", {"exact_match": "a b"}, "'A  b'", "a b."),
        ("number_match", ROUGHLY, "About 6.7 million", "700k or 8,000,000"),
        ("number_match", ROUGHLY, "7m", "seven"),
        (
            "number_match",
            {"number_match": {"values": [102, "1.5"]}},
            "one hundred and two; $1.50",
            "102",
        ),
        ("list_match", STEPS, "one, then b", "b, then a"),
        ("list_match", STEPS, "a, two", "a, b, c"),
    ],
)
async def test_checks(kind, references, right, wrong):
    assert await passes(kind, references, right)
    assert not await passes(kind, references, wrong)


async def test_the_judge():
    references = {"fuzzy_match": ["N/A", "first", "second"]}
    assert await passes("llm_judge", references, "n/a")
    assert await passes("llm_judge", references, "2nd", Scripted("incorrect", "correct"))
    assert not await passes(
        "llm_judge", references, "3rd", Scripted("incorrect", "partially correct")
    )
    with pytest.raises(EpisodeStop, match="no verdict"):
        await passes("llm_judge", references, "3rd", Scripted("Hard to say"))


@pytest.mark.parametrize(
    ("kind", "references"),
    [
        (["string_match", "vibes"], YES),
        ("string_match", {}),
        ("string_match", YES | {"scope": "title"}),
        ("string_match", {"must_include": ["^($"]}),
        ("number_match", {"number_match": {"value": "1 or 2"}}),
        ("list_match", {"list_match": {"items": []}}),
    ],
)
async def test_a_broken_check_is_a_grader_error_even_with_no_answer(kind, references):
    with pytest.raises(EpisodeStop) as caught:
        await passes(kind, references, None)
    assert caught.value.ending == "grader"


@needs_data
async def test_every_real_task_takes_its_gold_answer_and_refuses_junk():
    for task in json.loads(TASK_FILES["timewarp"].read_bytes()):
        kinds, references = task["eval"]["eval_types"], task["eval"]["reference_answers"]
        gold = references["fuzzy_match"]
        gold = gold if isinstance(gold, str) else gold[0]
        assert await passes(kinds, references, gold, Scripted("correct")), task["task_id"]
        assert not await passes(kinds, references, "Zzz", Scripted("incorrect")), task["task_id"]


@needs_data
def test_each_version_has_its_own_ids_and_variables(cache, monkeypatch):
    monkeypatch.setenv("TW_WIKI", "http://127.0.0.1:1")
    monkeypatch.setenv("TW_WIKI_V2", "http://127.0.0.1:2")
    data = str(TASK_FILES["timewarp"])
    six = TimeWarp(data, versions="1-6")
    tasks = six.tasks(six.splits["all"], None)
    assert len({task.id for task in tasks}) == 1386
    assert (tasks[1].id, tasks[1].url, six.instances) == ("timewarp/1-v2", "http://127.0.0.1:2", 0)
    with pytest.raises(InputError, match="need TW_WIKI_V1 to be set"):
        six.check_sites(tasks[:2])
    assert TimeWarp(data, versions="5").tasks(["1"], None)[0].url == "http://127.0.0.1:1"
    with pytest.raises(InputError, match="versions must be from 1 to 6"):
        TimeWarp(data, versions="7")
