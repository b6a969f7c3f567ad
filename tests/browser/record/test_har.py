import asyncio
import base64
import gzip
import json
import re
from functools import partial

import pytest

from pytest_webagent import Task
from pytest_webagent.browser.record.credentials import Credentials
from pytest_webagent.browser.record.har import HarPlayer, HarRecorder
from pytest_webagent.browser.record.har_file import Exchange, Playback
from pytest_webagent.core.text import without_ports
from pytest_webagent.redaction import secrets_of
from tests.support.browsing import on
from tests.support.site import Reply, Site

PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "site.har"


@pytest.fixture
def record(watch, path):
    return partial(watch, lambda task: HarRecorder(task, [path]))


@pytest.fixture
def replay(watch, path):
    return partial(watch, lambda task: HarPlayer(task, path))


def trees(episode):
    seen = [*(step.observation for step in episode.steps), episode.final]
    return without_ports("\n".join(each.tree for each in seen))


def shop(site, other_site):
    cart, outside = [], site.url("/out").replace("127.0.0.1", "localhost")

    def add(request):
        cart.append(request.body)
        return Reply(status=303, headers={"Location": site.url("/cart")})

    site.page("/add", add)
    site.page("/dot.gif", Reply(PIXEL, content_type="image/gif"))
    site.page(
        "/n",
        lambda _: Reply(gzip.compress(b"%d" % len(cart)), headers={"Content-Encoding": "gzip"}),
    )
    site.page(
        "/cart",
        lambda _: (
            f"""<h1>{len(cart)} in the café's cart</h1><p id=n></p>
        <img src=/dot.gif onload="this.alt = this.naturalWidth + ' wide'">
        <form method=post action=/add><button name=a value=mug>Mug</button>
        <button name=a value=pot>Pot</button></form>
        <a href={site.url("/cart")} target=_blank>Again</a> <a href=/new>New</a>
        <a href={outside}>Out</a>
        <iframe src={other_site.url("/")}></iframe>
        <script>fetch("/n?_=" + Date.now()).then(r => r.text()).then(t => n.append(t))</script>"""
        ),
    )
    other_site.page("/", "Advert")
    return site.page("/", Reply(status=302, headers={"Location": "/cart"}))


async def test_a_replay_needs_no_site_and_follows_its_states(record, replay, site, other_site):
    steps = [on("Mug"), on("Out"), on("Mug"), on("Again")]
    options = {"check": {"text": {"h1": "2", "#n": "2"}}}
    options["allowed_hosts"] = ["127.0.0.1", other_site.host]
    with Site() as first:
        live = await record(shop(first, other_site), *steps, **options)
    other_site.requests.clear()
    again = await replay(site.url(), *steps, **options)
    assert (live.passed, again.passed) == (True, True), again.detail
    assert trees(again) == trees(live)
    assert all(text in again.final.tree for text in ("1 wide", "Advert", "café"))
    assert ["outside the sites" in str(e.steps[1].error) for e in (live, again)] == [True, True]
    assert again.digest == live.digest

    for step, request in [(on("Pot"), "POST .*/add 'a=pot'"), (on("New"), "GET .*/new")]:
        strayed = await replay(site.url(), step, **options)
        assert (strayed.ending, strayed.verdict) == ("cassette_miss", None)
        assert re.search(request, strayed.detail)
    assert site.requests == other_site.requests == []


async def test_credentials_are_removed_and_secrets_filled_in_again(record, replay, site, path):
    cookies = {"Set-Cookie": "sessionid=leak-cookie-1; HttpOnly", "X-Org": "leak"}
    site.page("/api", Reply('{"access_token": "leak-token-2"}', content_type="application/json"))
    site.page("/in", Reply(status=303, headers={**cookies, "Location": "/me?u=p%26q+Leak9"}))
    site.page(
        "/me",
        """<h1>Hello p&amp;q Leak9</h1><!-- leak-cookie-1 leak-header-3 -->
        <script>fetch("/api?api_key=leak-key-4").then(r => r.json())
        .then(() => document.title = "In")
        </script>""",
    )
    form = """<form method=post action=/in><input type=hidden name=csrf_token value=leak-form-5>
        <input name=u aria-label=User><input name=password type=password value=leak6>
        <button>Go</button></form>"""
    steps = [on("User", "fill", "{{user}}"), on("Go")]
    options = {"headers": {"Authorization": "Bearer leak-header-3"}, "check": {"text": "{{user}}"}}
    live = await record(site.page("/", form), *steps, secrets={"user": "p&q Leak9"}, **options)
    assert "leak" not in path.read_text().lower()
    assert json.loads(path.read_text())["log"]["version"] == "1.2"
    site.requests.clear()
    again = await replay(site.url(), *steps, secrets={"user": "another-1"}, **options)
    assert (again.passed, again.final.title, site.requests) == (True, "In", []), again.detail
    assert again.digest == live.digest


async def test_episodes_in_one_browser_stay_apart(record, replay, play, site, other_site, path):
    for each in (site, other_site):
        each.page("/in", f"Inside {each.host}")
        each.page("/", "<iframe src=/in></iframe>")
    await record(site.url())
    site.requests.clear()
    again, live = await asyncio.gather(replay(site.url(), "noop(300)"), play(other_site.url()))
    assert (again.text, live.text) == (f"Inside {site.host}", f"Inside {other_site.host}")
    assert site.requests == []


async def test_a_bad_file_is_an_error_and_a_broken_episode_leaves_it(record, replay, site, path):
    later = json.dumps({"log": {"_format": 2}})
    for content, cause in [(None, "No such file"), (later, "Upgrade"), ('{"log": {', "damaged")]:
        if content:
            path.write_text(content)
        episode = await replay(site.url())
        assert episode.ending == "cassette_miss"
        assert f"{path} cannot be replayed" in episode.detail
        assert cause in episode.detail
    assert site.requests == []
    assert (await record(site.page("/", Reply("", 500)))).ending == "site"
    assert path.read_text() == '{"log": {'


def played(recorded, asked):
    """The bodies of the answers, then the addresses of the skipped writes."""

    def exchange(text):
        method, url, body = [*text.split(), ""][:3]
        return Exchange(method, url, "Fetch", status=200, body=body, unprompted=url == "/beat")

    playback = Playback([*map(exchange, recorded.split(","))])
    answers = [playback.answer(exchange(each)) for each in asked.split(",")]
    return [answer and answer.body for answer in answers] + [e.url for e in playback.skipped()]


def test_only_its_own_write_moves_the_site_on():
    har = "GET /n 0, POST /beat b, POST /add a, GET /n 1, GET /paid y, POST /add a, GET /n 2"
    assert played(har, "GET /n, POST /beat, POST /beat, GET /n") == [*"0bb0"]
    assert played(har, "POST /add, GET /n, GET /n, POST /add, GET /n") == [*"a11a2"]
    assert played(har, "POST /add, POST /add, POST /add") == ["a", "a", None]
    assert played(har, "GET /paid") == ["y", "/add"]


async def test_a_heartbeat_need_not_come_again_but_a_write_must(record, replay, site):
    site.page("/paid", "Paid")
    url = site.page(
        "/",
        """<button onclick="fetch('/pay', {method: 'POST'})">Pay</button><a href=/paid>Next</a>""",
    )
    pages = []

    async def beat_while_deciding(observation):
        await pages[0].evaluate("fetch('/beat', {method: 'POST'}).then(r => r.text())")
        return on("Pay")(observation)

    await record(url, beat_while_deciding, on("Next"), setup=pages.append)
    assert (await replay(url, on("Pay"), on("Next"), check={"text": "Paid"})).passed
    skipping = await replay(url, on("Next"), check={"text": "Paid"})
    assert skipping.ending == "cassette_miss"
    assert f"never sent POST {site.url('/pay')}" in skipping.detail


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("http://ada:pw@a.test/?token=t&key=mug", "http://a.test/?token=REDACTED&key=mug"),
        ("user%5Bpassword%5D=x&author=ada", "user%5Bpassword%5D=REDACTED&author=ada"),
        ('{"a": {"apiKey": "x\\"y", "n": "z"}}', '{"a": {"apiKey": "REDACTED", "n": "z"}}'),
        ('; name="pwd"\r\n\r\nx\r\n--', '; name="pwd"\r\n\r\nREDACTED\r\n--'),
    ],
)
def test_a_request_loses_its_credentials_by_name(text, public):
    assert Credentials({}).request(text) == public


def test_an_encoded_or_abridged_secret_is_stored_as_a_mark_for_any_value():
    def page(key):
        return f"{base64.b64encode(f'ada:{key}'.encode()).decode()} {key.encode().hex()} {key[:10]}"

    stored = Credentials({"key": "Zq7xK9mPw2Lr5t"}).response(page("Zq7xK9mPw2Lr5t"))
    assert stored.count("WEBAGENT~key~") == 3
    for key in ("Zq7xK9mPw2Lr5t", "another-value-123"):
        assert Credentials({"key": key}).restore(stored) == page(key)


def test_a_har_that_has_lost_a_credential_of_the_start_address_still_answers():
    live = Exchange("GET", "http://a.test/?token=Zq7xK9mP&t=Zq7xK9mP", "Document")
    stored = Exchange("GET", "http://a.test/?token=REDACTED&t=REDACTED", "Document", status=200)
    asked = live.public(Credentials(secrets_of(Task("Look", live.url))))
    assert Playback([stored]).answer(asked) is stored
