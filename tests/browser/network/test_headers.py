"""A task's headers and HTTP credentials reach only its own origin and its allowed hosts."""

import base64

from tests.support.site import Reply, Site
from tests.support.sockets import Port, script

TESTS = """
import pytest
from pytest_webagent import Task

HEADERS = {"Authorization": "Bearer made-up-1234567", "X-Team": "blue"}

class Clicker:
    def act(self, observation):
        links = [each for each in observation.elements if each.role == "link"]
        return f"click('{links[0].id}')" if links else "send_msg_to_user('Done')"

async def setup(page):
    await page.goto("HOME/to?to=OTHER/setup")
    assert (await page.request.get("HOME/to", params={"to": "OTHER/api"})).ok
    assert (await page.request.post("OTHER/to?to=HOME/api", data="x")).ok

def test_task(webagent):
    pages = []

    async def keep(page):
        pages.append(page)
        await setup(page)

    async def check(episode):
        await pages[0].evaluate("loaded")
        return episode.final.title == "Popup"

    task = Task("Go", "HOME/", headers=HEADERS, setup=keep, check=check)
    assert webagent.run(task, agent=Clicker)

def test_allowed(webagent):
    hosts = ["HOME", "FRIEND"]
    task = Task("Go", "HOME/to?to=FRIEND/", headers=HEADERS, allowed_hosts=hosts)
    assert webagent.run(task, agent=Clicker).ending == "answered"

def test_socket(webagent):
    async def connect(page):
        await page.goto("PORT/")
        await page.evaluate('''hosts => Promise.all(hosts.map(host =>
            new Promise(done => new WebSocket(host.replace('http', 'ws') + '/ws').onopen = done)))
        ''', ["STRANGER", "PORT", "STRANGER"])
    task = Task("Go", "PORT/", headers=HEADERS, setup=connect)
    assert webagent.run(task, agent=Clicker).ending == "answered"

class TestContextArgs:
    @pytest.fixture
    def webagent_context_args(self):
        login = {"username": "ada", "password": "made-up-7654321"}
        return {"extra_http_headers": {"X-Team": "blue"}, "http_credentials": login}

    def test_own_page(self, webagent, webagent_page):
        episode = webagent.run(Task("Go", "LOCKED/"), agent=Clicker, page=webagent_page)
        assert episode.final.title == "Signed in"
        webagent_page.goto("FRIEND/afterwards")
"""
LOADS = """<title>Home</title><img src=OTHER/image><img src=/to?to=OTHER/redirected>
<img src=OTHER/to?to=HOME/returned><iframe src=OTHER/frame></iframe><script>
const heard = port => new Promise(done => port.onmessage = done)
navigator.serviceWorker.register('/worker.js?name=service', {scope: '/none'})
loaded = Promise.all([heard(new Worker('/worker.js?name=worker')),
    heard(new BroadcastChannel('service')), fetch('OTHER/simple')]).then(() => 0)
</script><a href=OTHER/popup target=_blank>Popup</a>"""
WORKER = """Promise.allSettled([fetch('/NAME'), fetch('OTHER/NAME')]).then(() => {
    new BroadcastChannel('NAME').postMessage(0); self.postMessage?.(0) })"""
LOGIN = "Basic " + base64.b64encode(b"ada:made-up-7654321").decode()


def test_headers_reach_only_the_tasks_own_hosts(project, site, other_site):
    with Site() as friend, Site() as locked, Site() as asker, Port() as port, Port() as stranger:
        names = {"HOME": site.origin, "OTHER": other_site.origin, "FRIEND": friend.origin}
        names |= {"LOCKED": locked.origin, "PORT": f"http://{port.host}"}
        names |= {"STRANGER": f"http://{stranger.host}"}

        def filled(text):
            for name, origin in names.items():
                text = text.replace(name, origin)
            return text

        def sign_in(request):
            if request.headers["Authorization"] == LOGIN:
                return f"<title>Signed in</title><iframe src={asker.url()}></iframe>"
            return Reply(status=401, headers={"WWW-Authenticate": "Basic realm=x"})

        for each in (site, other_site):
            each.page("/to", lambda r: Reply(status=307, headers={"Location": r.query["to"]}))
            each.page("/api", "Fine")
        site.page("/", filled(LOADS))
        site.page("/worker.js", lambda r: script(filled(WORKER).replace("NAME", r.query["name"])))
        other_site.page("/simple", Reply(headers={"Access-Control-Allow-Origin": "*"}))
        other_site.page("/frame", filled("<img src=HOME/framed><img src=/framed>"))
        other_site.page("/setup", "Set up")
        other_site.page("/popup", "<title>Popup</title>")
        friend.page("/", "Friend")
        friend.page("/afterwards", "Friend")
        locked.page("/", sign_in)
        asker.page("/", sign_in)
        project.write(test_it=filled(TESTS))
        result = project.run("--webagent-screenshots=off")

    strangers = [each.headers for each in (*other_site.requests, *asker.requests)]
    strangers += [headers for _, headers in stranger.contacts]
    assert [each for each in strangers if each["Authorization"] or each["X-Team"]] == []
    result.assert_outcomes(passed=4)
    both = {"/to", "/api", "/framed", "/worker", "/service"}
    assert set(other_site.paths) >= both | {"/setup", "/image", "/redirected", "/popup", "/simple"}
    assert set(site.paths) >= both | {"/returned"}
    assert asker.paths
    assert len(stranger.contacts) == 2
    own = [each.headers for each in (*site.requests, friend.requests[0])] + [port.handshakes["/ws"]]
    assert {(each["Authorization"], each["X-Team"]) for each in own} == {
        ("Bearer made-up-1234567", "blue")
    }
    assert {each.headers["X-Team"] for each in (*locked.requests, friend.requests[-1])} == {"blue"}
