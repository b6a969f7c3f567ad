import pytest

from pytest_webagent.core.errors import ActionError
from tests.support.browsing import NOON

IN_BOTH_BROWSERS = True
BUTTON = """<button onclick="this.textContent = 'Pressed'">Press</button>"""


async def test_many_frames_have_distinct_ids_while_one_comes_and_goes(visit, other_site):
    frames = "".join(
        f"<iframe width=90 height=50 srcdoc='<button>B{n}</button>'></iframe>" for n in range(39)
    )
    v = await visit(
        f"""{frames}<iframe id=f src="{other_site.page("/", BUTTON)}"></iframe><script>
        const frame = f;
        setInterval(() => frame.isConnected ? frame.remove() : document.body.append(frame), 20)
        </script>""",
        settle_seconds=0.5,
    )
    first = {e.name: e.id for e in v.seen.elements if e.name.startswith("B")}
    elements = (await v.look(screenshot=True)).elements
    assert len({element.id for element in elements}) == len(elements)
    assert len(first) == 39
    assert {e.name: e.id for e in elements if e.name.startswith("B")} == first


async def test_frames_of_other_sites_are_read_and_used_however_nested(visit, site, other_site):
    inner = site.page("/inner", f"<input aria-label=Deep><p style='height:400px'></p>{BUTTON}")
    middle = other_site.page("/", f"<h1>Middle</h1><iframe src={inner}></iframe>")
    v = await visit(
        f"""<p style="height:1500px"></p>
        <iframe style="border:9px solid; padding:7px; width:500px; height:300px" src={middle}>""",
        context_args={"device_scale_factor": 2},
    )
    await v.on("Deep", "fill", "hello")
    assert v.find("Deep").value == "hello"
    await v.click("Press")
    await v.page.frames[2].evaluate("() => onclick = e => document.title = [e.offsetX, e.offsetY]")
    box = v.find("Pressed").box
    scale = await v.page.evaluate("devicePixelRatio")  # The full Chromium drops it on this page.
    await v.do("mouse_click", box.x + 10 * scale, box.y + 10 * scale)
    offsets = map(int, (await v.page.frames[2].title()).split(","))
    assert list(offsets) == pytest.approx([8, 8], abs=1)  # Less the button's border.
    assert "Middle" in v.snapshot.text


async def test_a_frame_that_changes_site_is_followed(visit, site, other_site):
    away = other_site.page("/", f"<a href={site.page('/home', BUTTON)}>Home</a>")
    v = await visit(f"<iframe src={site.page('/first', f'<a href={away}>Away</a>')}></iframe>")
    await v.click("Away")
    stale = v.id("Home")
    await v.click("Home")
    with pytest.raises(ActionError, match="no longer on the page"):
        await v.do("click", stale)
    assert "Pressed" in (await v.click("Press")).tree


async def test_a_foreign_frame_is_observed_with_what_it_fetches(visit, other_site):
    other_site.page("/data", other_site.late("Fetched", 0.4))
    script = "fetch('/data').then(r => r.text()).then(t => document.body.append(t))"
    v = await visit(f"<iframe src={other_site.page('/', f'<p><script>{script}</script>')}>")
    assert "Fetched" in v.tree


async def test_a_frame_that_never_loads_holds_nothing_up(visit, other_site):
    never = other_site.page("/", other_site.late(""))
    v = await visit(f"{BUTTON}<iframe src={never}></iframe>", settle_seconds=0.3)
    assert "Pressed" in (await v.click("Press")).tree


async def test_foreign_and_sandboxed_frames_follow_the_virtual_clock(visit, site, other_site):
    ticker = "<p id=p></p><script>n = 0; setInterval(() => p.textContent = `t${++n}`, 250)</script>"
    v = await visit(
        f"""<iframe src={other_site.page("/", ticker)}></iframe>
        <iframe srcdoc="{ticker}"></iframe>
        <iframe sandbox=allow-scripts src={site.page("/ticker", ticker)}></iframe>""",
        clock=NOON,
    )
    await v.do("noop", 1000)
    assert v.snapshot.text.split() == ["t6"] * 3


async def test_fields_deep_in_shadow_roots_are_filled(visit):
    v = await visit("""<div><template shadowrootmode=open><p><template shadowrootmode=open>
        <input aria-label=Open></template></p></template></div>
        <div><template shadowrootmode=closed><input aria-label=Closed>
        <button onclick="this.textContent = 'Pressed'"><slot></slot></button>
        </template>Press</div>""")
    for name in ("Open", "Closed"):
        await v.on(name, "fill", "hello")
        assert v.find(name).value == "hello"
    assert "Pressed" in (await v.click("Press")).tree


async def test_a_new_tab_becomes_active_and_its_opener_again_when_it_closes(visit, other_site):
    popup = other_site.page("/", "<title>New</title><button onclick=window.close()>Close</button>")
    v = await visit(f"""<title>Opener</title><a href={popup} target=_blank>Link</a>
        <button onclick="window.open('{popup}', '', 'width=400,height=300')">Popup</button>
        <button onclick="window.open().document.write('<button onclick=window.close()>Close')"
        >Written</button>""")
    for name in ("Link", "Popup", "Written"):
        assert [tab.active for tab in (await v.click(name)).tabs] == [False, True]
        assert [tab.title for tab in (await v.click("Close")).tabs] == ["Opener"]


async def test_a_popup_that_closes_at_once_leaves_its_opener_active(visit, site):
    site.page("/auth", "<script>opener.document.title = 'Signed in'; close()</script>")
    v = await visit("""<button onclick="window.open('/auth')">Go</button>""")
    assert [tab.title for tab in (await v.click("Go")).tabs] == ["Signed in"]


async def test_a_slow_popup_is_waited_for_and_starts_on_the_virtual_clock(visit, site):
    year = "<script>document.title = new Date().getFullYear()</script>"
    site.page("/slow", site.late(year, 0.5))
    v = await visit("<a href=/slow target=_blank>Go</a>", clock=NOON)
    assert (await v.click("Go")).title == "2031"


async def test_a_new_tab_is_observed_with_what_it_fetches(visit, site):
    site.page("/data", site.late("Fetched", 0.5))
    script = "fetch('/data').then(r => r.text()).then(t => document.title = t)"
    site.page("/app", f"<script>{script}</script>")
    v = await visit("<a href=/app target=_blank>Go</a>")
    assert (await v.click("Go")).title == "Fetched"


async def test_a_frame_that_may_run_no_script_is_read_and_used(visit, other_site):
    mail = other_site.page("/", "<p style='height:400px'></p><input type=checkbox aria-label=Read>")
    v = await visit(f"<iframe sandbox src={mail}></iframe>", dismiss_cookie_banners=True)
    await v.click("Read")
    assert v.find("Read").properties["checked"] == "true"
