import pytest

from pytest_webagent.browser.pages.launch import fresh_page
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import ActionError
from tests.support.browsing import on
from tests.support.site import Reply, Site

IN_BOTH_BROWSERS = True


@pytest.fixture
def outside():
    """The same host as the allowed site, on another port."""
    with Site() as site:
        yield site


async def test_no_way_out_sends_a_request_and_each_is_reported(visit, site, outside):
    out = outside.url()
    site.page("/hop", Reply(status=302, headers={"Location": out}))
    ways = {
        "link": f"<a href={out}>link</a>",
        "redirect": "<a href=/hop>redirect</a>",
        "tab": f"<a href={out} target=_blank>tab</a>",
        "tab-redirect": "<a href=/hop target=_blank>tab-redirect</a>",
        "popup": f"""<button onclick="window.open('{out}')">popup</button>""",
        "late": f"""<button onclick="window.open().location = '{out}'">late</button>""",
        "script": f"""<button onclick="location = '{out}'">script</button>""",
        "form": f"<form method=post action={out}><button>form</button></form>",
    }
    v = await visit(" ".join(ways.values()), allowed_hosts=[site.host])
    for name in [*ways, None]:
        with pytest.raises(ActionError, match="outside the sites allowed"):
            await (v.click(name) if name else v.do("goto", "/hop"))
        assert [tab.url for tab in (await v.look()).tabs] == [site.url()], name
    for url in (out, f"http://{site.host}@{outside.host}/", f"http://{outside.host}\\@{site.host}"):
        with pytest.raises(ActionError, match="outside the sites allowed"):
            await v.do("goto", url)
    assert outside.requests == []


async def test_a_page_loads_nothing_from_outside(visit, site, other_site, outside):
    out = outside.url()
    call = f"fetch('{out}', {{mode: 'no-cors'}}).catch(() => 0)"
    socket = f"new Promise(done => new WebSocket('ws://{outside.host}').onclose = done)"
    script = "text/javascript"
    site.page("/worker.js", Reply(f"{call}.then(() => postMessage(0))", content_type=script))
    site.page("/sw.js", Reply(f"oninstall = e => e.waitUntil({call})", content_type=script))
    loads = f"<img src={out}><iframe src={out}></iframe><script src={out}></script>"
    frame = other_site.page("/", f"<p>Inner</p>{loads}")
    v = await visit(
        f"{loads}<link rel=prefetch href={out}><iframe src={frame}></iframe>",
        allowed_hosts=[site.host, other_site.host],
    )
    await v.page.evaluate(f"""Promise.all([{call}, {socket}, navigator.sendBeacon('{out}'),
        new Promise(done => new Worker('/worker.js').onmessage = done),
        navigator.serviceWorker.register('/sw.js').then(() => navigator.serviceWorker.ready)])""")
    assert "Inner" in (await v.look()).tree
    assert outside.requests == []


async def test_blocked_requests_are_listed_without_secrets(play, site, outside):
    secret, out = "open-sesame-42", outside.origin
    page = f"""<script src={out}/shop.js?v=1></script><img src={out}/{secret.encode().hex()}>
        <form method=post action={out}/buy><button>Buy</button></form>"""
    options = {"allowed_hosts": [site.host], "secrets": {"word": secret}}
    episode = await play(page, on("Buy"), on("Buy"), **options)
    assert episode.blocked == (
        {"method": "GET", "url": f"{out}/", "reason": "host"},
        {"method": "POST", "url": f"{out}/buy", "reason": "host"},
        {"method": "GET", "url": f"{out}/shop.js", "reason": "host"},
    )


async def test_only_web_addresses_open(visit, site, tmp_path):
    (file := tmp_path / "private.html").write_text("<title>Private</title>")
    v = await visit(f"<title>Home</title><a href={file.as_uri()}>File</a>")
    for url in (file.as_uri(), " JavaScript:document.title=1", "chrome://version", "data:,x"):
        with pytest.raises(ActionError, match="only http"):
            await v.do("goto", url)
    with pytest.raises(ActionError, match="only http"):
        await v.click("File")
    assert (await v.look()).title == "Home"


async def test_a_start_page_that_leads_outside_is_the_sites_error(play, site, outside):
    redirect = Reply(status=302, headers={"Location": outside.url()})
    episode = await play(redirect, allowed_hosts=[site.host])
    assert (episode.ending, outside.requests) == (Ending.SITE, [])


async def test_the_limit_binds_no_other_context(visit, site, outside):
    await visit("<p>Fenced", allowed_hosts=[site.host])
    outside.page("/frame", "<p>Inner")
    v = await visit(outside.page("/", "<iframe src=/frame></iframe>"))
    assert "Inner" in v.tree


async def test_a_users_page_is_bound_only_during_the_episode(play, chosen, site, outside):
    async with fresh_page(await chosen.browser(), {}) as page:
        link = f"<a href={outside.page('/', '<title>Out</title>')}>Out</a>"
        episode = await play(link, on("Out"), page=page, allowed_hosts=[site.host])
        assert "outside the sites allowed" in episode.steps[0].error
        assert outside.requests == []
        await page.goto(outside.url())
        assert await page.title() == "Out"
