import json
from zipfile import ZipFile

from pytest_webagent.browser.record.tracing import Tracing
from tests.support.browsing import on
from tests.support.site import Reply


async def test_a_trace_holds_the_episode_and_no_credential(watch, site, tmp_path):
    site.page("/in", Reply("<h1>Welcome</h1>", headers={"Set-Cookie": "a=leak1; HttpOnly"}))
    form = """<form method=post action=/in?token=leak-token-2>
        <input type=password name=pw value=leak3>
        <input type=password name=pin><button>Go</button></form>
        <script>document.forms[0].pin.value = "le" + "ak4"</script>"""
    state = {
        "cookies": [{"name": "b", "value": "leak5", "url": site.url()}],
        "origins": [{"origin": site.origin, "localStorage": [{"name": "c", "value": "leak6"}]}],
    }

    async def setup(page):
        await page.context.add_cookies([{"name": "d", "value": "leak7", "url": site.url()}])
        await page.request.post(site.url("/in"), data={"password": "leak8"})

    await watch(
        lambda _: Tracing(tmp_path / "trace.zip", lambda _: True),
        site.page("/", form),
        on("Go"),
        headers={"X-Team": "leak9"},
        storage_state=state,
        setup=setup,
        context_args={"http_credentials": {"username": "ada", "password": "leak0"}},
    )
    with ZipFile(tmp_path / "trace.zip") as trace:
        content = {name: trace.read(name) for name in trace.namelist()}
    found = [
        data[max(data.find(b"leak") - 150, 0) :][:200]
        for data in content.values()
        if b"leak" in data
    ]
    assert found == []
    events = [json.loads(line) for line in content["trace.trace"].splitlines()]
    assert {"frame-snapshot", "screencast-frame"} <= {event["type"] for event in events}
    assert any(b"Welcome" in data for data in content.values())
