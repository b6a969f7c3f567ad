"""The checks that read the page."""

from types import SimpleNamespace

import pytest

from pytest_webagent import Task
from pytest_webagent.core.errors import EpisodeStop

PAGE = """<p id=cart>Cart (1<b>2</b>)</p><ul><li>Mug<li>Tea pot</ul><p id=empty></p>
<p id=gone hidden>Hidden</p><p id=clear style="opacity: 0">Clear</p>
<p style="visibility: hidden">Unseen</p><details><summary>More</summary>Folded</details>
<div id=wrap style="display: contents">Wrapped</div><table><tr><td>3<td>4</table>
<input id=q value=Typed><input id=pw type=password value=hunter2><textarea>Drafted</textarea>
<select><option>Small<option selected>Large</select><div id=host>Slotted</div>
<iframe srcdoc="<p id=in>Framed"></iframe><iframe hidden srcdoc="Buried"></iframe>
<p style="visibility: hidden"><input type=submit value=Veiled><select><option>Masked</select></p>
<div hidden=until-found>Sought</div><video>Unplayed</video> <canvas>Undrawn</canvas>
<script>host.attachShadow({mode: "open"}).innerHTML = "<p>Shadowed <slot></slot>"
history.pushState(0, "", "/cart?n=2")</script>"""

RIGHT = [
    {"text": ["cart (12)", "Wrapped", "Shadowed Slotted", "Framed", "Large", "More", "4"]},
    {"text": {"#cart": 12, "li": ["Mug", "tea pot"], "#empty": "", "#q": "Typed", "#in": "Framed"}},
    {"text": {"select": "Large", "#wrap": "Wrapped", "#host p": "Slotted"}},
    {"url": ["/other", "/cart?n=2"], "script": ["q.value === 'Typed'", "async () => true"]},
    {"answer": ["tea", 12.5], "answer_contains": "12.50", "answer_matches": r"^\$\d+"},
]
WRONG = [
    *[{"text": word} for word in ("Hidden", "Clear", "Unseen", "Folded", "Typed", "Drafted")],
    *[{"text": word} for word in ("Veiled", "Masked", "Sought", "Unplayed", "Undrawn")],
    *[{"text": word} for word in ("Small", "Buried", "34", "pushState")],
    *[{"text": {"#cart": wanted}} for wanted in (1, 2, "", ["12", "13"])],
    *[{"text": {"#gone": "Hidden"}}, {"text": {"#clear": "Clear"}}, {"text": {"#no": ""}}],
    *[{"script": each} for each in ("false", "NaN", "[]", "document.querySelector('#no').value")],
    *[{"url": "/"}, {"url": "/cart?n=1"}, {"answer": "12"}, {"answer_matches": "^12"}],
    {"answer_contains": ["12.50", "mug"]},
    {"answer": "12.50", "url": "/elsewhere"},
]


@pytest.fixture
async def grade(visit, site):
    page = (await visit(PAGE)).page

    async def grade(check, answer="$12.50"):
        task = Task("Goal", site.url(), check=check)
        return await task.grade(page, SimpleNamespace(answer=answer), None)

    return grade


async def test_checks_pass_what_is_right_and_nothing_else(grade):
    assert [(await grade(check)).reason for check in RIGHT] == [""] * len(RIGHT)
    assert [check for check in WRONG if (await grade(check)).passed] == []
    verdict = await grade({"answer_matches": ".*", "text": {"#cart": 1, "#pw": "x"}}, answer=None)
    assert verdict.reason.splitlines() == [
        "answer_matches: expected a match for '.*', found no answer",
        "text: expected '1' in #cart, found 'Cart (12)'",
        "text: expected 'x' in #pw, found '•••••••'",
    ]


async def test_a_broken_check_is_an_error_and_no_score(grade):
    for check in ({"script": "return 1"}, {"script": "nosuch()"}, {"text": {"p[": "x"}}):
        with pytest.raises(EpisodeStop) as stop:
            await grade(check)
        assert stop.value.ending == "grader"
    with pytest.raises(TypeError, match="returned None"):
        await grade(lambda episode: None)
    assert not (await grade({"answer": "no", "judge": "Never asked"})).passed
