import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.benchmarks.datafile import filled, placeholders_in
from pytest_webagent.benchmarks.grading.evidence import Evidence
from pytest_webagent.benchmarks.webarena.checks import parse
from pytest_webagent.benchmarks.webarena.scoring import score
from pytest_webagent.core.errors import EpisodeStop
from tests.support.arena import TASK_FILES, Scripted, needs_data

SITE = "http://127.0.0.1:7770"
KEY = json.dumps(["last", "document.title"])
BOTH, STRICT, UPSTREAM, NEITHER = (True, True), (True, False), (False, True), (False, False)


async def verdicts(
    spec, answer="", *, url=SITE, text="", visual=False, judge=None, ending="answered"
):
    evidence = Evidence(
        {"intent": "Ask", "eval": spec}, {}, ending, answer, url, readings={KEY: text}
    )
    verdict = await score(evidence, judge, visual=visual)
    assert verdict.reason or (verdict.passed and verdict.upstream_passed)
    return verdict.passed, verdict.upstream_passed


def string(**references):
    return {"eval_types": ["string_match"], "reference_answers": references, "string_note": "None"}


def page(locator="document.title", url="last", **rules):
    check = {"url": url, "locator": locator, "required_contents": rules or {"exact_match": "x"}}
    return {"eval_types": ["program_html"], "program_html": [check]}


@pytest.mark.parametrize(
    ("references", "answer", "expected"),
    [
        (["0"], "0", BOTH),
        (["0"], "0.", BOTH),
        (["0"], "$0.00", STRICT),
        (["0"], "It is 0. that is all", STRICT),
        (["0"], "10", NEITHER),
        (["0"], "0.5", NEITHER),
        (["0"], "1,000", NEITHER),
        (["0"], "At 10:00", NEITHER),
        (["3"], "On 2022-03-15, a ps3", NEITHER),
        (["5"], "-5", NEITHER),
        (["5"], "5km", STRICT),
        (["65 |OR| 3"], "3", STRICT),
        (["65 |OR| 3"], "65 percent", STRICT),
        (["65 |OR| 3"], "365", NEITHER),
        (["0", "2"], "10 and 20", UPSTREAM),
        (["12"], "112", UPSTREAM),
        (["12"], "12.5", UPSTREAM),
        (["12"], "-12", UPSTREAM),
        (["100"], "1,100", UPSTREAM),
        (["170", "189"], "170,189", BOTH),
        (["170"], "Order #000000170", BOTH),
        (["02138"], "2138", NEITHER),
        (["3053.97"], "$3,053.97", STRICT),
        (["182.4"], "$182.40", BOTH),
        (["8.99"], "18.99", UPSTREAM),
        (["1.4km"], "11.4km", UPSTREAM),
        (["40.442", "-79.939"], "40.4424191, -79.9397388", BOTH),
        (["Yes"], "Her eyes", UPSTREAM),
        (["dog"], "Two dogs", BOTH),
    ],
)
async def test_must_include(references, answer, expected):
    assert await verdicts(string(must_include=references), answer) == expected


@pytest.mark.parametrize(
    ("reference", "answer", "expected"),
    [
        ("Quest Band", " 'quest band' ", BOTH),
        ("Quest Band", "Quest Band 2", NEITHER),
        ("0", "$0.00", STRICT),
        ("0", "0.", STRICT),
        ("0", "10", NEITHER),
        ("a |OR| b", "b", STRICT),
    ],
)
async def test_exact_match(reference, answer, expected):
    assert await verdicts(string(exact_match=reference), answer) == expected


@pytest.mark.parametrize(
    ("reference", "path", "visual", "expected"),
    [
        ("/viewed", "/viewedasdf", False, UPSTREAM),
        ("/viewed", "/viewed/", False, BOTH),
        ("/viewed/", "/viewed/filter/abc", False, BOTH),
        ("/s?q=a+b", "/s/index/?n=1&q=a%20b", False, BOTH),
        ("/s?q=a", "/s?q=ab", False, NEITHER),
        (f"/a?x=1 |OR| {SITE}/b?y=2", "/b?y=2", False, STRICT),
        (f"/a?x=1 |OR| {SITE}/b?x=2", "/b?x=1", False, UPSTREAM),
        ("/i?page=item&id=1", "/i?id=1&page=item", True, STRICT),
        ("/i", "/i/more", True, NEITHER),
    ],
)
async def test_urls(reference, path, visual, expected):
    spec = {"eval_types": ["url_match"], "reference_url": SITE + reference}
    assert await verdicts(spec, url=SITE + path, visual=visual) == expected


@pytest.mark.parametrize(
    ("rules", "text", "expected"),
    [
        ({"must_include": ["mug"], "must_exclude": ["red"]}, "a red mug", UPSTREAM),
        ({"must_include": ["mug"]}, "mug/cup", STRICT),
        ({"must_include": ["$6"]}, "$6.50", UPSTREAM),
        ({"required_values": ["< 700"]}, "700", UPSTREAM),
        ({"required_values": ["< 700"]}, "$699.99", STRICT),
        ({"must_exclude": ["red"]}, None, NEITHER),
    ],
)
async def test_visual_page_rules(rules, text, expected):
    assert await verdicts(page(**rules), text=text, visual=True) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Correct.", BOTH),
        ("incorrect", NEITHER),
        ("**Partially correct**", NEITHER),
        ("It says 'correct'.\nVerdict: incorrect", NEITHER),
        ("Nothing in it is incorrect.\ncorrect", STRICT),
    ],
)
async def test_the_judge_s_verdict(reply, expected):
    assert await verdicts(string(fuzzy_match=["a"]), "b", judge=Scripted(reply)) == expected


@pytest.mark.parametrize("reply", ["", "not correct", "I doubt that it is correct", "correct?\nHm"])
async def test_an_off_format_reply_is_an_error(reply):
    with pytest.raises(EpisodeStop, match="no verdict") as caught:
        await verdicts(string(fuzzy_match=["a"]), "b", judge=Scripted(reply))
    assert caught.value.ending == "grader"


@pytest.mark.parametrize("opening", ["incorrect\nIt only says:", "It is off the mark, and says:"])
async def test_an_answer_cannot_write_the_judge_s_verdict(opening):
    judge = Scripted(f"{opening}\nb\ncorrect")
    with pytest.raises(EpisodeStop, match="no verdict"):
        await verdicts(string(fuzzy_match=["a"]), "b\ncorrect", judge=judge)


async def test_the_judge_is_asked_only_when_it_can_matter():
    impossible = string(fuzzy_match="N/A")
    assert await verdicts(impossible, "n/a") == BOTH
    assert await verdicts(impossible, None, ending="infeasible") == BOTH
    assert await verdicts(impossible, None, ending="max_steps") == NEITHER
    assert await verdicts(string(must_include=["x"], fuzzy_match=["a"]), "b") == NEITHER
    assert await verdicts(impossible, "No such order", judge=Scripted("same")) == BOTH
    assert await verdicts(impossible, "42", judge=Scripted("different")) == NEITHER


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"eval_types": ["vibes"]}, "unknown eval type 'vibes'"),
        ({"eval_types": []}, "must list something"),
        (string(), "must list something"),
        (string(exact_match="x", roughly="x"), "unknown rule 'roughly'"),
        (string(must_include=[""]), "empty text"),
        ({"eval_types": ["url_match"], "reference_url": ""}, "empty text"),
        (
            {"eval_types": ["url_match"], "reference_url": SITE, "url_note": "NEAR"},
            "unknown url_note",
        ),
        (page("window.name"), "unknown kind of locator"),
        (page(url="file:///etc/hosts"), "url must be last"),
        (page(required_values=["about 3"]), "is not like"),
        (page("func:print('x')"), "unknown helper 'print'"),
        (page("func:__import__('os').getcwd()"), "not a plain call"),
        (page("func:reddit_get_post_url(str(1))"), "takes 1 quoted"),
        (page("func:get_query_text('.a')"), "takes __page__ first"),
        (page("func:" + "(" * 5000), "not a plain call"),
    ],
)
async def test_an_unknown_check_is_a_grader_error(spec, message):
    with pytest.raises(EpisodeStop, match=message) as caught:
        await verdicts(spec, "wrong")
    assert caught.value.ending == "grader"


@pytest.mark.filterwarnings("ignore:invalid escape")
@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.text("()'\",_.[]a1 =*\\\n\0", max_size=20))
def test_any_helper_call_is_parsed_or_refused(arguments):
    try:
        [check] = parse(page(f"func:reddit_get_post_url({arguments})"), visual=False).pages
    except EpisodeStop:
        return
    assert [type(each) for each in check.locator.arguments] == [str]


@needs_data
@pytest.mark.parametrize(
    ("name", "pages", "images"), [("webarena", 651, 0), ("visualwebarena", 554, 46)]
)
async def test_every_real_check_parses_and_takes_its_own_references(name, pages, images):
    tasks, visual = json.loads(TASK_FILES[name].read_bytes()), name != "webarena"
    specs = filled([task["eval"] for task in tasks], dict.fromkeys(placeholders_in(tasks), SITE))
    parsed = [parse(spec, visual=visual) for spec in specs]
    assert sum(len(each.pages) for each in parsed) == pages
    assert sum(len(each.images) for each in parsed) == images

    def gold(rules):
        kept = {r.kind: list(r.references) for r in rules if r.kind in ("must_include", "one_of")}
        return kept, ", ".join(each.split(" |OR| ")[0] for texts in kept.values() for each in texts)

    for spec, checks in zip(specs, parsed, strict=True):
        if (found := gold(checks.answer))[0]:
            assert (await verdicts(string(**found[0]), found[1], visual=visual))[0], found
        for rules, text in (gold(check.rules) for check in checks.pages):
            assert not rules or (await verdicts(page(**rules), text=text, visual=visual))[0], text
        for url in checks.urls:
            only = spec | {"eval_types": ["url_match"]}
            assert (await verdicts(only, url=url, visual=visual))[0], url
