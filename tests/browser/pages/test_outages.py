"""A site that is down, and a page that hangs or crashes."""

import asyncio

import pytest

from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import ActionError, EpisodeStop
from tests.support.browsing import NOON, on
from tests.support.site import Reply, Site

COUNTER = "<button onclick='document.title++'>Count</button>"


def drop(_):
    raise ConnectionError


async def test_a_site_that_is_down_is_no_failure_of_the_agent(play):
    with Site() as gone:
        pass
    for start in (gone.url(), drop, Reply(status=503), Reply("Back soon", 503)):
        assert (await play(start)).ending is Ending.SITE
    elsewhere = await play(f"<a href={gone.url()}>Go</a>", on("Go"))
    assert elsewhere.ending == "answered"


@pytest.mark.parametrize(
    "control", ["<a href=/b>Go</a>", "<button onclick=fetch('/b')>Go</button>"]
)
async def test_nor_is_one_that_goes_down_meanwhile(play, control):
    site = Site().__enter__()

    def stop_and_click(observation):
        site.__exit__()
        return on("Go")(observation)

    episode = await play(site.page("/", control), stop_and_click, check={"url": "/b"})
    assert (episode.ending, episode.outcome) == ("site", "error")


async def test_an_address_that_fails_later_is_an_action_error(visit):
    v = await visit("<title>Home</title>")
    with Site() as broken, pytest.raises(ActionError, match="net::ERR_EMPTY_RESPONSE"):
        await v.do("goto", broken.page("/", drop))
    assert (await v.do("go_back")).title == "Home"


async def test_a_site_that_never_answers_is_the_sites_error(visit, site):
    site.page("/never", site.late(""))
    v = await visit("<a href=/never>Go</a>", impatient=True)
    with pytest.raises(EpisodeStop, match="did not finish loading") as stop:
        await v.click("Go")
    assert stop.value.ending is Ending.SITE


@pytest.mark.parametrize("clock", [None, NOON])
async def test_an_endless_script_ends_its_episode_and_no_other(visit, clock):
    script = "setTimeout(() => { while (true); })" if clock else "while (true);"
    v = await visit(f'<button onclick="{script}">Spin</button>', impatient=True, clock=clock)
    with pytest.raises(EpisodeStop, match="did not respond") as stop:
        await v.click("Spin")
    assert stop.value.ending is Ending.BROWSER
    assert (await (await visit(COUNTER)).click("Count")).title == "1"


@pytest.mark.parametrize("command", ["Page.crash", "Browser.close"])
async def test_a_crash_ends_its_episode_and_no_other(visit, play, command):
    v = await visit(COUNTER)
    cdp = await v.page.context.new_cdp_session(v.page)
    gone = asyncio.Event()
    v.page.once("crash", lambda _: gone.set())
    v.page.context.browser.once("disconnected", lambda _: gone.set())
    crashing = asyncio.create_task(cdp.send(command))
    with pytest.raises(EpisodeStop) as stop:
        await keep_clicking(v)
    await gone.wait()
    crashing.cancel()
    await asyncio.gather(crashing, return_exceptions=True)
    assert stop.value.ending is Ending.BROWSER
    assert (await play(COUNTER, on("Count"))).final.title == "1"


async def keep_clicking(v):
    for _ in range(100):
        await v.click("Count")
