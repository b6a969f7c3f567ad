import pytest

from tests.support.site import Reply

COUNTER = "<button onclick='document.title++'>Count</button>"


@pytest.mark.parametrize(
    "leave",
    [
        "<meta http-equiv=refresh content='0;url=/hop'>",
        "<script>location.replace('/hop')</script>",
        "<script>setTimeout(() => location = '/hop', 150)</script>",
        "<form id=f action=/hop method=post></form><script>onload = () => f.submit()</script>",
    ],
)
async def test_a_page_that_moves_on_is_observed_where_it_arrives(visit, site, leave):
    site.page("/hop", Reply(status=302, headers={"Location": "/end"}))
    site.page("/end", "<h1>Arrived</h1>")
    v = await visit(f"<h1>Leaving</h1>{leave}")
    assert (v.seen.url, v.snapshot.text) == (site.url("/end"), "Arrived")


async def test_a_page_that_navigates_while_it_is_read_is_never_shown_mixed(visit, site):
    def hop(request):
        n = int(request.query.get("n", 0))
        onward = f"<script>setInterval(() => location = '?n={n + 1}', 15)</script>" * (n < 12)
        return f"<title>{n}</title><button>Page {n}</button>{onward}"

    v = await visit(hop, settle_seconds=0.05)
    for _ in range(200):
        seen = await v.look(screenshot=True)
        assert v.find(role="button").name == f"Page {seen.title}"
        if seen.title == "12":
            break
    assert seen.url.endswith("n=12")


async def test_content_from_a_slow_request_is_observed_loaded(visit, site):
    site.page("/slow", site.late("/next", 1.5))
    site.page("/next", "Loaded")
    v = await visit("""<button onclick="setTimeout(load, 200)">Go</button><script>
        const get = async url => (await fetch(url)).text();
        const load = async () => document.body.append(await get(await get('/slow')))</script>""")
    assert "Loaded" in (await v.click("Go")).tree


@pytest.mark.parametrize(
    "restless",
    [
        "(function poll() { fetch('/poll?t=' + Date.now()).then(r => r.text()).then(poll) })()",
        "(function poll() { fetch('/poll').then(r => r.text()); setTimeout(poll, 100) })()",
        "fetch('/stream').then(r => r.text()); new EventSource('/stream')",
        "(function spin(t) { document.body.dataset.t = t; requestAnimationFrame(spin) })()",
        "(function tick() { out.innerHTML = `<b>${Date.now()}</b>`; setTimeout(tick, 50) })()",
    ],
)
async def test_a_page_that_never_rests_is_waited_for_only_once(visit, site, monkeypatch, restless):
    def stream():
        while not site.closing.wait(0.05):
            yield "data: more\n\n"

    site.page("/poll", site.late("", 0.05))
    site.page("/stream", lambda _: Reply(stream(), content_type="text/event-stream"))
    v = await visit(f"{COUNTER}<p id=out></p><script>{restless}</script>", settle_seconds=1)
    gave_up = []
    monkeypatch.setattr("pytest_webagent.browser.pages.activity.Activity.give_up", gave_up.append)
    await v.click("Count")
    assert ((await v.click("Count")).title, gave_up) == ("2", [])


async def test_a_document_that_never_ends_is_used_as_far_as_it_came(visit, site):
    def endless():
        yield COUNTER + " " * 2000
        site.closing.wait()

    site.page("/endless", lambda _: Reply(endless()))
    v = await visit("<a href=/endless>Go</a>", settle_seconds=0.3)
    await v.click("Go")
    assert (await v.click("Count")).title == "1"


async def test_a_start_page_that_never_ends_is_used_as_far_as_it_came(visit, site):
    def endless():
        yield "<button>Buy</button>" + " " * 2000
        site.closing.wait()

    assert (await visit(Reply(endless()), settle_seconds=0.5)).find("Buy")


async def test_a_link_that_leads_nowhere_holds_nothing_up(visit, site):
    site.page("/empty", Reply(status=204))
    v = await visit(
        f"<a href=/empty>Empty</a> <a href=#x>Jump</a> <a href=javascript:;>No</a>{COUNTER}"
    )
    for name in ("Empty", "Jump", "No", "Count"):
        await v.click(name)
    assert v.seen.title == "1"
