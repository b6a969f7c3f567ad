from datetime import datetime, timedelta, timezone

import pytest

from pytest_webagent.core.actions import Action
from tests.support.browsing import NOON
from tests.support.site import Reply

PICTURE = "<svg xmlns='http://www.w3.org/2000/svg' width='80' height='80'/>"
PAGE = """<!doctype html><style>
  #grow { height: 20px; transition: height .2s } #grow:hover { height: 60px }
  #icon:hover { content: url(/picture.svg) } #under:hover::after { content: ' hovered' }
</style><body style="height:3000px"><div id=grow role=button>Grow</div><button id=icon>Icon</button>
<p><button onclick="this.remove()">Vanish</button><button id=under>Under</button></p>
<select aria-label=Hue><option>Red<option>Green<option>Blue</select>
<input aria-label=Name onfocus="say('focus')" onblur="say('blur')">
<p id=log style="position:fixed; right:0"></p><script>
  const say = text => log.append(text + ' ');
  onscroll = () => fetch('/more').then(() => say(scrollY));
</script>"""
TIMERS = "<script>setInterval(() => say(Date.now() % 1e4 + Math.random()), 400)</script>"
STEPS = [
    ("hover", "Grow"),
    ("hover", "Icon"),
    ("click", "Vanish"),
    ("click", "Hue"),
    ("keyboard_press", None, "ArrowDown"),
    ("keyboard_press", None, "Enter"),
    ("click", "Hue"),
    ("click", "Name"),
    ("keyboard_press", None, "Tab"),
    ("scroll", None, 0, 120),
    ("scroll", None, 0, 300),
    ("keyboard_press", None, "PageDown"),
]


@pytest.mark.parametrize("clock", [NOON, None], ids=["virtual", "real"])
async def test_the_same_actions_give_the_same_observations_however_slow(visit, site, clock):
    async def run(slow):
        delay = 0.15 * slow
        site.page("/picture.svg", site.late(Reply(PICTURE, content_type="image/svg+xml"), delay))
        site.page("/more", site.late("", delay))
        v = await visit(PAGE + TIMERS * bool(clock), clock=clock)
        cdp = await v.page.context.new_cdp_session(v.page)
        await cdp.send("Emulation.setCPUThrottlingRate", {"rate": 4 if slow else 1})
        history = []
        for action, name, *rest in STEPS:
            await v.session.perform(Action(action, *([v.id(name)] if name else rest)))
            seen = await v.look(screenshot=slow)
            history.append((action, seen.tree, seen.html, [node.box for node in seen.nodes]))
        await cdp.detach()
        return history

    quick = await run(False)
    for ours, theirs in zip(quick, await run(True), strict=True):
        assert ours == theirs
    assert "Under hovered" in quick[2][1]
    assert "value='Green'" in quick[5][1]
    assert "420" in quick[10][1]


async def test_a_given_clock_starts_at_its_instant_and_moves_with_the_steps(visit):
    start = datetime(2020, 2, 29, 23, 59, tzinfo=timezone(timedelta(hours=1)))
    v = await visit("<p>Hello", clock=start)
    now = "[new Date().toISOString(), new Intl.DateTimeFormat('en-US').format()]"
    assert await v.page.evaluate(now) == ["2020-02-29T22:59:00.500Z", "2/29/2020"]
    await v.do("noop", 60_000)
    assert (await v.page.evaluate(now))[0] == "2020-02-29T23:00:00.500Z"
