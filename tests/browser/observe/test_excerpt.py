import gc

import pytest

from pytest_webagent.browser.observe.dom import Node

ROW = "<tr><td>Item {0}<td><a href=/{0}>Open {0}</a><td><button onclick=buy({0})>Buy {0}</button>"
RICH = """<!doctype html><style>.star::before { content: "★ " } .go { cursor: pointer }</style>
<nav aria-label=Main><a href=/a>Plain</a> <a href=/b><img alt=Logo src="data:," width=20></a></nav>
<h1 class=star>Title</h1><p>Some <b>bold</b> and <span style="color:red">red</span> text<br>more
<ul><li>One<li>Two</ul><p hidden>Hidden</p><p style="visibility:hidden">Unseen</p>
<label>Name <input value=Ada required></label><label><input type=checkbox checked>Tick</label>
<select aria-label=Hue><option>Red<option selected>Green</select><textarea>Note</textarea>
<button disabled>Off</button><button>On</button><div class=go>Pointer</div><div id=l>Listener</div>
<details><summary>More</summary><p>Folded</p></details>
<table><tr><th>Head<th>Other<tr><td>Cell<td><a href=/c>Link</a></table>
<div style="height:30px; overflow:auto"><p style="height:90px">Scrolls</p></div>
<div><template shadowrootmode=open><button>Shadow</button><slot></slot></template>Slotted</div>
<svg width=90 height=60><circle cx=20 cy=20 r=9 fill=red /></svg>
<iframe srcdoc="<button>Framed</button>"></iframe>
<script>l.addEventListener('click', () => 0)</script>"""


def table(rows):
    return f"""<!doctype html><script>buy = n => document.title = n</script>
        <table><tr><th>Name<th>Link<th>Act{"".join(map(ROW.format, range(rows)))}</table>"""


def assert_within(observation, tokens):
    assert len(observation.tree) <= tokens * 4
    assert len(observation.html) <= tokens * 4


async def test_a_table_of_20000_rows_is_shown_around_the_view(visit):
    v = await visit(table(20_000) + "<p>The end")
    assert_within(v.seen, 20_000)
    assert len(v.tree) > 60_000
    assert "cut 'more below'" in v.tree
    assert "<!-- cut -->" in v.seen.html
    assert v.snapshot.text.endswith("Buy 19999\nThe end")

    await v.page.evaluate("document.querySelectorAll('tr')[12000].scrollIntoView()")
    await v.look(max_tokens=2000)
    assert_within(v.seen, 2000)
    assert {"more above", "more below"} <= {n.name for n in v.seen.nodes if n.role == "cut"}
    assert "Buy 12010" in v.seen.html
    assert v.find(role="table")
    assert (await v.click("Buy 12010")).title == "12010"


async def test_what_floats_over_a_large_page_is_in_view(visit):
    modal = "<div><p style='position:fixed; inset:40%'><button>Confirm</button></p>Far below</div>"
    v = await visit(table(600) + modal)
    await v.look(max_tokens=1500)
    assert v.find("Confirm").visible


async def test_a_large_page_in_a_frame_is_read_in_part_too(visit, other_site):
    v = await visit(f"<iframe width=900 src={other_site.page('/', table(1000))}></iframe>")
    assert_within(v.seen, 20_000)
    assert "Buy 999" in v.snapshot.text
    await v.click("Buy 2")
    assert await v.page.frames[1].title() == "2"


async def test_a_page_read_in_part_has_the_lines_of_one_read_whole(visit, monkeypatch):
    v = await visit(RICH)
    whole = v.seen
    monkeypatch.setattr("pytest_webagent.browser.observe.excerpt.LARGE_ELEMENTS", 0)
    part = await v.look()
    assert part.tree.splitlines() == whole.tree.splitlines()
    for ours, theirs in zip(part.elements, whole.elements, strict=True):
        assert ours.box == pytest.approx(theirs.box, abs=1), ours


@pytest.mark.parametrize(
    "huge",
    [
        "<p>" + "word " * 100_000 + "</p>",
        "<textarea>" + "&lt;" * 100_000 + "</textarea>",
        f"<title>{'t' * 100_000}</title><img alt={'a' * 100_000} src=data:, width=9 height=9>",
        "<select>" + "<option>An option" * 2500 + "</select>",
        "<select>" + "<option>An option" * 5000 + "</select>",
        "<div>" * 400 + "word " * 5000 + "</div>" * 400,
    ],
    ids=["text", "value", "name", "options", "more-options", "depth"],
)
async def test_one_huge_thing_breaks_no_budget_and_crowds_nothing_out(visit, huge):
    v = await visit(f"{huge}<button style='position:fixed; top:0; right:0'>Go</button>")
    await v.look(max_tokens=1000)
    assert_within(v.seen, 1000)
    assert len(v.seen.title) < 1000
    assert v.find("Go")
    assert ">Go</button>" in v.seen.html


@pytest.mark.parametrize("rows", [100, 1000])
async def test_viewport_only_follows_the_scroll_and_keeps_ids(visit, rows):
    v = await visit(table(rows))
    wanted = v.id("Buy 60")
    seen = await v.look(viewport_only=True)
    assert "Buy 3" in seen.tree
    assert "Buy 60" not in seen.tree + seen.html
    await v.do("scroll", 0, 1300)
    seen = await v.look(viewport_only=True, max_tokens=None)
    assert "Buy 3'" not in seen.tree
    assert v.id("Buy 60") == wanted


async def test_an_observation_that_is_kept_holds_none_of_the_document(visit):
    v = await visit("<p id=marker>Hello")
    kept = v.seen
    await v.page.set_content("<p>Next")
    await v.look()  # Only the latest snapshot has its document, in which a replay finds targets.
    gc.collect()
    nodes = [each for each in gc.get_objects() if type(each) is Node]
    assert "marker" in kept.html
    assert not any(node.attributes.get("id") == "marker" for node in nodes)


async def test_a_large_page_with_listeners_can_be_read_again_and_again(visit):
    listen = """for (const each of [document, ...document.querySelectorAll('html, td, a')])
        each.addEventListener('click', () => 0)"""
    v = await visit(f"{table(1000)}<script>{listen}</script>")
    first = v.tree
    for _ in range(2):
        await v.look()
        assert v.tree == first
