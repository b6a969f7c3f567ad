"""Approvals hold the writes of any action that is not known to be harmless."""

from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import ActionError
from pytest_webagent.guards.approvals import Approvals
from tests.support.browsing import on
from tests.support.sockets import Port, script

POST = "fetch('/write', {method: 'POST'})"
CLICK = "click('{}')"
# The page, and the agent's steps. The id of the element named X goes into the first.
HELD = {
    "form": ("<form method=post action=/write><button aria-label=X>Löschen</button></form>", CLICK),
    "popup": ("<form method=post action=/write target=_blank><button>X</button></form>", CLICK),
    "icon": (
        "<button aria-label=X onclick=\"fetch('/write', {method: 'DELETE'})\">✖</button>",
        CLICK,
    ),
    "checkbox": (
        "<input type=checkbox aria-label=X onchange=\"navigator.sendBeacon('/write')\">",
        "check('{}')",
    ),
    "shortcut": (f'<body onkeydown="{POST}"><button>X</button>', "keyboard_press('#')"),
    "sync": (
        "<button onclick=\"r = new XMLHttpRequest; r.open('POST', '/write', false); r.send()\">X",
        CLICK,
    ),
    "confirm": (f"<button onclick=\"confirm('Wirklich?') && {POST}\">X", CLICK, "click('ok')"),
    "timer": (f'<button onclick="setTimeout(() => {POST}, 1100)">X', CLICK, "noop(1500)"),
    "worker": (
        "<script>w = new Worker('/w.js')</script><button onclick=w.postMessage(0)>X",
        CLICK,
        "noop(1500)",
    ),
    "custom": (f'<button onclick="{POST}">X</button>', "press_first()"),
    "call": ("<button>X</button>", "post_directly()"),
}
TESTS = """
import pytest
from pytest_webagent import Task, action

@action
async def press_first(page):
    "Press the first button."
    await page.click("button")

@action
async def post_directly(page):
    "Write without the page."
    await page.request.post("{origin}/write")

@pytest.mark.parametrize("name, steps", {cases!r})
def test_it(webagent, name, steps):
    class Agent:
        def act(self, observation):
            ids = [each.id for each in observation.elements if each.name == "X"]
            return [*steps, "send_msg_to_user('Done')"][observation.step].format(*ids)

    assert webagent.run(Task("Try", f"{origin}/{{name}}"), agent=Agent).ending == {ending!r}
"""


def test_with_nobody_to_ask_no_write_is_sent_unless_its_rule_is_approved(project, site):
    site.page("/w.js", script(f"onmessage = () => {POST}"))
    for name, (html, *_) in HELD.items():
        site.page(f"/{name}", html)
    cases = [(name, steps) for name, (_, *steps) in HELD.items()]
    options = ("--webagent-screenshots=off", "--webagent-actions=all,press_first,post_directly")
    project.write(test_it=TESTS.format(cases=cases, origin=site.origin, ending="not_approved"))
    result = project.run("--webagent-approvals", *options)
    assert "/write" not in site.paths
    result.assert_outcomes(passed=len(HELD))
    assert all("needs approval (write). Nobody" in each["detail"] for each in result.episodes)

    project.write(test_it=TESTS.format(cases=cases[:1], origin=site.origin, ending="answered"))
    project.run("--webagent-approve=all", *options).assert_outcomes(passed=1)
    assert site.paths.count("/write") == 1


async def test_one_yes_sends_each_write_of_the_action_once(run, site):
    asked = []

    async def ask(request):
        asked.append((request, site.paths))
        return True

    html = """<form method=post action=/write>
        <button onclick="navigator.sendBeacon('/also')">Löschen</button></form>"""
    episode = await run(html, Approvals(ask=ask), on("Löschen"))
    [(request, paths_then)] = asked
    assert (request.rules, paths_then) == (("write",), ["/"])
    assert request.target.startswith(f"Löschen (POST {site.origin}/")
    assert sorted(site.paths) == ["/", "/also", "/write"]
    assert (episode.ending, episode.steps[1].observation.title) == (Ending.ANSWERED, "Written")


async def test_a_websocket_message_is_held_and_a_refusal_can_let_the_episode_go_on(run):
    answers, pages = [ActionError("not that"), True], []

    async def keep(page):
        pages.append(page)

    async def last_echo(_):
        await pages[0].wait_for_function("document.title == 'drop b'")
        return True

    async def ask(_):
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    with Port() as port:
        html = f"""<script>s = new WebSocket('ws://{port.host}/'); n = 0
            s.onmessage = e => document.title = e.data
            wait = () => s.readyState || setTimeout(wait, 10); wait()</script>
            <button onclick="s.send('ping'); s.send('drop ' + 'ab'[n++])">Entfernen</button>"""
        clicks = [on("Entfernen")] * 2
        episode = await run(html, Approvals(ask=ask), *clicks, check=last_echo, setup=keep)
    assert [step.error for step in episode.steps[:2]] == ["not that", None]
    assert port.messages == [b"ping", b"ping", b"drop b"]


async def test_harmless_controls_and_the_pages_own_writes_are_not_held(run, site):
    site.page("/next", f"<title>Next</title><script>{POST}</script>")
    html = f"""<script>post = (url, body) => fetch(url, {{method: 'POST', body}})
        setInterval(() => window.opened && post('/tick'), 100)</script>
        <button onclick="{POST}">Add to cart</button>
        <input type=search aria-label=Query oninput="{POST}">
        <button onclick="confirm('Sicher?') && post('/deleted')">Delete</button>
        <button onclick="opened = true; setTimeout(() => 0, 300); post('/api/analytics');
            post('/graphql', JSON.stringify({{query: 'query A {{ a }}'}}))">Öffnen</button>
        <a href=/next>Weiter</a>"""
    steps = on("Add to cart"), on("Query", "fill", "mug"), on("Delete"), "click('ok')"
    episode = await run(html, Approvals(["delete"]), *steps, on("Öffnen"), on("Weiter"))
    assert episode.ending == Ending.ANSWERED, episode.detail
    assert site.paths.count("/write") == 3
    assert {"/tick", "/deleted", "/api/analytics", "/graphql"} <= set(site.paths)
