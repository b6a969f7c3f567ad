"""The checks that read the page."""

from types import SimpleNamespace

import pytest

from pytest_webagent import Task
from pytest_webagent.core.errors import EpisodeStop
from tests.support.browsing import NOON
from tests.support.site import Reply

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
    {"answer": ["tea", "12.50"], "answer_contains": "12.50", "answer_matches": r"^\$\d+"},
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


HIDING = [
    "height: 0; overflow: hidden",
    "max-height: 0; overflow-y: auto",
    "width: 0; overflow-x: clip",
    "height: 0; contain: paint",
    "position: absolute; left: -9999px",
    "position: absolute; top: -100px",
    "position: fixed; top: 100%",
    "position: fixed; top: 0; right: 0; transform: translateX(100%)",
    "margin-left: -9999px",
    "position: absolute; width: 1px; height: 1px; overflow: hidden",
    "position: absolute; clip: rect(0 0 0 0)",
    "position: absolute; clip: rect(1px, 1px, 1px, 1px)",
    "clip-path: inset(50%)",
    "clip-path: inset(0 0 calc(100% - 1px) round 2px)",
    "clip-path: circle(0 at 50% 50%)",
    "clip-path: polygon(0 0, 100% 0, 100% 0, 0 0)",
    "text-indent: -9999px",
    "text-indent: 100%; white-space: nowrap; overflow: hidden",
    "height: 20px; padding-top: 20px; box-sizing: border-box; overflow: hidden",
    "font-size: 0",
    "transform: scale(0)",
    "scale: 1 0",
    "transform: rotateY(180deg); backface-visibility: hidden",
    "color: transparent",
    "color: oklch(0.5 0.1 20 / 0)",
    "color: #fefefe",
    "color: navy; background: navy",
    "opacity: 0.01",
    "filter: opacity(0)",
    "-webkit-user-modify: read-write",
]
HIDDEN = [
    *(f'<div style="{style}"><b>@</b></div>' for style in HIDING),
    *(f'<iframe style="border: 0; {style}" srcdoc="@"></iframe>' for style in HIDING[4:12]),
    '<iframe width=0 height=0 srcdoc="@"></iframe>',
    '<iframe style="opacity: 0" srcdoc="<iframe srcdoc=@></iframe>"></iframe>',
    '<div style="height: 0; overflow: hidden"><select><option>@</select></div>',
    '<div style="height: 0; overflow: hidden"><p style="height: 40px; overflow: auto">@</div>',
    '<div style="height: 0; overflow: hidden; scale: 1"><p style="position: fixed">@</div>',
    '<div style="height: 20px; width: 50px; overflow: hidden">Several long words before @</div>',
    '<div style="overflow: auto"><p style="position: relative; left: -500px">@</div>',
    "<svg><text y=20 fill=none>@</text></svg>",
    "<svg width=20 height=20><text x=90 y=20>@</text></svg>",
    "<svg><defs><text y=20>@</text></defs></svg>",
    "<div contenteditable><p>@</div>",
    "<div contenteditable=plaintext-only>@</div>",
    "<div role=textbox>@</div>",
    """<iframe srcdoc="@<script>document.designMode = 'on'</script>"></iframe>""",
]
SHOWN = [
    '<p style="margin-top: 3000px">@',
    '<p style="position: absolute; left: 5000px">@',
    '<div style="height: 0">@</div><br>',
    '<div style="height: 30px; overflow: auto"><p style="margin-top: 900px">@</div>',
    '<div class=end style="height: 30px; overflow: auto">@<p style="height: 900px"></div>',
    '<div dir=rtl style="width: 90px; overflow: auto"><p style="margin-right: 9000px">@</div>',
    '<div style="height: 30px; overflow: auto; display: flex; flex-direction: column-reverse">'
    '<p style="flex: 0 0 9000px"></p><p>@</div>',
    '<div style="height: 0; overflow: hidden"><p style="position: absolute">@</div>',
    '<div style="height: 0; overflow: hidden"><p style="position: fixed; top: 0">@</div>',
    '<div style="height: 0; overflow: hidden; scale: 1"><p popover=manual>@</div>',
    '<div style="width: 40px; overflow: hidden; text-overflow: ellipsis"><nobr>A long name @</div>',
    '<div style="font-size: 0"><span style="font-size: 12px">@</span></div>',
    '<div style="clip-path: inset(1px round 4px); transform: scale(0.5); overflow: hidden">@</div>',
    '<p style="color: transparent; background: linear-gradient(red, blue) text">@',
    '<div style="position: relative; color: white"><b style="position: relative; z-index: 1">@</b>'
    '<i style="position: absolute; inset: 0; background: black"></i></div>',
    '<div style="content-visibility: auto"><p style="margin-top: 9000px">@</div>',
    '<p aria-hidden=true><span style="overflow: hidden">@</span>',
    "<svg><text y=20>@</text></svg>",
    "<div role=textbox aria-readonly=true>@</div>",
    '<iframe srcdoc="<p dir=rtl style=margin-top:900px>@"></iframe>',
    """<iframe srcdoc="<body dir=rtl><p style='margin-right: 900px'>@"></iframe>""",
]


async def test_text_counts_only_where_a_person_can_see_it(visit, site):
    parts = {f"Word{index}": part for index, part in enumerate(HIDDEN + SHOWN)}
    html = "".join(f"<section>{part.replace('@', w)}</section>" for w, part in parts.items())
    script = """document.querySelector('.end').scrollTop = 900;
        document.querySelector('[popover]').showPopover(); scrollTo(300, 2000)"""
    page = (await visit(f"<!doctype html>{html}<script>{script}</script>")).page
    verdict = await Task("Goal", site.url(), check={"text": [*parts]}).grade(page, None, None)
    missed = [parts[line.split("'")[1]] for line in verdict.reason.splitlines()]
    assert set(missed) ^ set(HIDDEN) == set()


async def test_selectors_lines_and_editors(visit, site):
    page = (
        await visit("""<body style="overflow: hidden"><p>Not <b>paid</b><p>Why not<p>Sent
        <table><tr><td>No<td>Packed</table><button>No</button> <a href=#>No</a> <a href=#>Cancel</a>
        <p>Not <span style="display: inline-block">billed</span><p>Never
        seen<div id=box><div id=editor contenteditable><h1>Draft</h1></div></div>
        <input id=off value=Away style="position: fixed; left: -999px">
        <p style="margin-top: 2000px">Locked""")
    ).page

    async def passes(text):
        return (await Task("Goal", site.url(), check={"text": text}).grade(page, None, None)).passed

    right = ["Not paid", "Sent", "Packed", "Cancel", {"#editor": "Draft", "#editor h1": "Draft"}]
    wrong = [
        "paid",
        "billed",
        "seen",
        "Locked",
        {"#box": "Draft"},
        {"h1": "Draft"},
        {"#off": "Away"},
    ]
    assert [text for text in right + wrong if await passes(text)] == right


async def test_url_goes_by_the_status_of_the_document_on_show(visit, site, other_site):
    site.page("/cart", Reply("<h1>Not found</h1>", 404))
    site.page("/in", Reply("<h1>Sign in</h1>", 401))
    site.page("/fine", '<img src="/cart"><iframe src="/cart"></iframe>')
    other_site.page("/old", Reply(status=302, headers={"Location": site.url("/cart")}))
    page = (await visit("Home", clock=NOON)).page

    async def passes(url):
        assert page.url == site.url(url)
        return (await Task("Goal", site.url(), check={"url": url}).grade(page, None, None)).passed

    await page.goto(other_site.url("/old"))
    assert not await passes("/cart")
    await page.goto(site.url("/fine"))
    assert await passes("/fine")
    await page.go_back()
    assert not await passes("/cart")
    await page.evaluate("history.replaceState(0, '', '/fine'); performance.getEntriesByType = null")
    assert not await passes("/fine")
    await page.goto(site.url("/fine?again"))
    await page.evaluate("history.pushState(0, '', '/cart')")
    assert await passes("/cart")
    await page.goto(site.url("/in"))
    assert not await passes("/in")
    await page.evaluate("history.pushState(0, '', '/account')")
    assert await passes("/account")


async def test_a_broken_check_is_an_error_and_no_score(grade):
    for check in ({"script": "return 1"}, {"script": "nosuch()"}, {"text": {"p[": "x"}}):
        with pytest.raises(EpisodeStop) as stop:
            await grade(check)
        assert stop.value.ending == "grader"
    with pytest.raises(TypeError, match="returned None"):
        await grade(lambda episode: None)
    assert not (await grade({"answer": "no", "judge": "Never asked"})).passed


async def test_an_episode_s_text_is_what_a_person_sees(play):
    digits = "".join(f"<td>{digit}" for digit in "907215")
    episode = await play(
        f"""<h1 style="text-transform: uppercase">Cart</h1><iframe srcdoc=Framed></iframe>
        <p style="position: absolute; clip: rect(0 0 0 0)">Saved<div contenteditable>Draft</div>
        <table><tr><td>Code{digits}</table><pre>One\nTwo</pre>""",
        secrets={"code": "907215"},
    )
    assert episode.text == "CART\nFramed\nCode {{code}}\nOne\nTwo"
