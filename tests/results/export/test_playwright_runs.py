"""Episodes are played in Chromium and exported, and their tests run without the plugin."""

import importlib.util
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from pytest_webagent.browser.pages.discovery import find_browser
from pytest_webagent.cli import main
from pytest_webagent.core.task import Task
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Identity
from pytest_webagent.results.writer import store_episode
from tests.support.episodes import play
from tests.support.site import Reply

SHOP = Path(__file__).parents[3] / "examples" / "shop"
CONFTEST = """
import page_helpers, pytest
from playwright.sync_api import expect

page_helpers.QUIET_SECONDS = 0.05
if {impatient}:
    page_helpers.TIMEOUT_SECONDS = 0.3
    expect.set_options(timeout=300)

@pytest.fixture(scope="session")
def browser_type_launch_args():
    return dict(executable_path={browser!r})
"""
# Each element with `data-is` adds that word to the log when it is used.
LOG = """<p id=log></p><script>
window.say = (word) => top.document.querySelector("#log").append(word + " ");
for (const kind of ["click", "change"]) addEventListener(kind, (event) => {
  const hit = event.composedPath().find((each) => each.dataset?.is);
  const isField = hit?.matches("input, select");
  if (hit && isField === (kind === "change")) say(hit.dataset.is + (isField ? hit.value : ""));
});</script>"""


def following(*steps):
    """An agent that takes these steps. `<role 'name'>2` is the id of the second such element."""

    class Agent:
        async def act(self, observation):
            if observation.step == len(steps):
                return "send_msg_to_user('Done')"

            def found(wanted):
                like = [each for each in observation.elements if wanted[2] in str(each)]
                element = like[int(wanted[3] or 1) - 1]
                return (
                    "{:.0f}, {:.0f}".format(*element.box.center) if wanted[1] else repr(element.id)
                )

            return re.sub(r"(@?)<(.+?)>(\d?)", found, steps[observation.step])

    return Agent


class Exporter:
    def __init__(self, project, launcher):
        self.project, self.launcher = project, launcher
        self.folder, self.out = RunFolder(project.path / "played"), project.path / "exported"
        self.folder.path.mkdir()
        self.folder.write_manifest({"complete": True})

    async def play(self, name, task, *steps):
        episode = await play(task, following(*steps), launcher=self.launcher)
        assert episode.passed, (name, episode.detail, episode.verdict, episode.steps)
        identity = Identity(case=f"site/{name}", task=f"site/{name}", benchmark="site", agent="a")
        self.folder.append(store_episode(self.folder, identity, episode, 1))

    def export(self):
        code = main(["export", str(self.folder.path), "--format=playwright", f"--out={self.out}"])
        source = (self.out / "test_exported_site.py").read_text()
        print(source)
        return code, source

    def run(self, base_url, *, impatient=False):
        """The names of the exported tests that pass, and of those that fail."""
        browser = str(find_browser(os.environ.get("PYTEST_WEBAGENT_BROWSER")).address)
        (self.out / "conftest.py").write_text(CONFTEST.format(browser=browser, impatient=impatient))
        arguments = [str(self.out), "-pno:webagent", f"--base-url={base_url}", "-rA", "--tb=short"]
        result = self.project.run(*arguments, out=False, plugins=["playwright"])
        return [
            set(re.findall(rf"^{word} \S+::test_(\w+)", result.text, re.MULTILINE))
            for word in ("PASSED", "FAILED")
        ]


@pytest.fixture
def exporter(project, launcher, monkeypatch):
    monkeypatch.setattr("tests.support.project.PLUGINS", ())
    return Exporter(project, launcher)


async def test_the_shops_tests_pass_and_then_fail_when_it_is_broken(exporter, tmp_path):
    shutil.copytree(SHOP / "pages", tmp_path / "pages")
    spec = importlib.util.spec_from_file_location("shop", shutil.copy(SHOP / "shop.py", tmp_path))
    spec.loader.exec_module(shop := importlib.util.module_from_spec(spec))
    with shop.serve() as url:
        adding = Task("Add a mug.", url, check={"text": {"#cart": "1"}})
        await exporter.play("add-mug", adding, "click(<button 'Add blue mug'>)")
        failing = "click('99')", "goto('http://[nowhere')"
        opening = Task("Open the cart.", url, check={"url": "/cart"})
        await exporter.play("open-cart", opening, *failing, "click(<link 'Cart>)")
    code, source = exporter.export()
    assert code == 0
    assert 'page.get_by_role("button", name="Add blue mug", exact=True).click()' in source
    assert 'expect(page).to_have_url(address(base_url, "/cart"))' in source
    with shop.serve() as url:
        assert exporter.run(url) == [{"add_mug", "open_cart"}, set()]
        (tmp_path / "pages" / "cart.html").unlink()
        shop.Shop.cart = lambda self: ["Blue mug"] * 10 * ("Cookie" in self.headers)
        assert exporter.run(url, impatient=True) == [set(), {"add_mug", "open_cart"}]


async def test_a_locator_picks_the_element_that_was_used_among_its_like(exporter, site):
    def page(products):
        rows = "".join(
            f"<tr><td>{p}<td><button data-is='row{len(p)}'>Delete</button>" for p in products
        )
        cards = "".join(
            f"<div class=card><h3>{p}</h3><button data-is='card{len(p)}'><b>Buy</b></button></div>"
            f"<div><h4>Plain {p}</h4><div><a href=# data-is='plain{len(p)}'>More</a></div></div>"
            for p in products
        )
        return f"""{LOG}<table><tr><th>Name<th>Do{rows}</table>{cards}
        <button data-is=outer>Save</button>
        <dialog open aria-label=Sure style=top:0><button data-is=dialog>Save</button></dialog>
        <iframe title=Pay src=/frame height=60></iframe>
        <p><button data-is=first>Same</button><button data-is=second>Same</button>
        <button aria-hidden=true data-is=unspoken>Quiet</button>
        <span id=host></span><script>host.attachShadow({{mode: "open"}}).innerHTML =
          "<button data-is=shadow>Deep</button>"</script>"""

    site.page("/frame", f"{LOG}<button data-is=framed>Save</button>")
    url = site.page("/", page(["Tea pot lid", "Tea pot", "Mug"]))
    said = "row7 card7 plain7 dialog framed second unspoken shadow"
    steps = ["click(<'Delete'>2)", "mouse_click(@<'Buy'>2)", "click(<'More'>2)"]
    steps += ["click(<'Save'>2)", "click(<'Save'>3)", "click(<'Same'>2)", "click(<'Quiet'>)"]
    await exporter.play("alike", Task("Go", url, check={"text": said}), *steps, "click(<'Deep'>)")
    code, source = exporter.export()
    assert code == 0
    for line in (
        'row = page.get_by_role("row").filter(has=page.get_by_text("Tea pot", exact=True))',
        'card = page.locator("div.card").filter(has=page.get_by_text("Tea pot", exact=True))',
        'dialog = page.get_by_role("dialog", name="Sure", exact=True)',
        'frame = page.get_by_title("Pay", exact=True).content_frame',
        'expect(page.get_by_role("button", name="Same", exact=True)).to_have_count(2)',
    ):
        assert line in source
    site.page("/", page(["Mug", "Jug", "Tea pot lid", "Tea pot"]))
    assert exporter.run(site.origin) == [{"alike"}, set()]


@pytest.mark.slow
async def test_every_action_and_the_tasks_context_are_carried_over(
    exporter, site, other_site, tmp_path, monkeypatch, capsys
):
    async def case(name, html, said, *steps, path="", **options):
        url = site.page(f"/{name}", html if callable(html) else LOG + html) + path
        await exporter.play(name, Task(name, url, check={"text": said}, **options), *steps)

    await case(
        "form",
        """<label>Name <input data-is=n></label><input placeholder=Town data-is=t>
        <label for=p>Password</label><input id=p type=password onchange="say(value.length)">
        <select aria-label=Size data-is=s><option>S<option value=m>Medium<option>L</select>
        <label><input type=checkbox data-is=c
          style="position:absolute;clip:rect(0,0,0,0)">Gift</label>
        <input type=date aria-label=Day data-is=d><input aria-label=Find data-is=f>""",
        "nAda tRome 11 sm sL con d2025-01-31 fxy",
        *("fill(<'Name'>, 'Ada')", "fill(<'Town'>, 'Rome', True)"),
        *("fill(<'Password'>, '{{password}}')", "select_option(<'Size'>, 'm')"),
        *("click(<option 'L'>)", "check(<Gift>)", "fill(<'Day'>, '2025-01-31')"),
        *("focus(<'Find'>)", "keyboard_type('x')", "keyboard_insert_text('y')"),
        "keyboard_press('Enter')",
        secrets={"password": "s3cr3t-w0rd"},
    )
    await case(
        "dialogs",
        """<script>alert("Hello")</script>
        <button onclick="say(confirm('A')); say(prompt('B')); say(confirm('C'))">Ask</button>""",
        "true Ada false",
        *("click('ok')", "click(<'Ask'>)", "click('ok')", "fill('answer', 'Ada')", "click('ok')"),
        "click('cancel')",
    )
    site.page("/popup", "<button onclick=\"opener.say('popup'); window.close()\">Allow</button>")
    site.page("/other", "<a href=/popup>On</a>")
    await case(
        "tabs",
        "<button onclick=\"window.open('/popup')\">Open</button><button data-is=back>Back</button>",
        "popup back",
        *("click(<'Open'>)", "click(<'Allow'>)", "new_tab()", f"goto('{site.url('/other')}')"),
        *("click(<'On'>)", "go_back()", "tab_focus(0)", "click(<'Back'>)", "tab_focus(1)"),
        "tab_close()",
    )
    (upload := tmp_path / "it's.txt").write_text("four")
    await case(
        "upload",
        """<input type=file aria-label=File onchange="say(files[0].size)">
        <input type=file id=f hidden onchange="say(files[0].name)">
        <button onclick=f.click()>Pick</button>""",
        "4 it's.txt",
        *(f"upload_file(<'{name}'>, \"it's.txt\")" for name in ("File", "Pick")),
        files=[upload],
    )
    await case(
        "pointer",
        """<canvas width=200 height=40 style="border:4px solid"
          onmouseup="say(event.offsetX)"></canvas>
        <div draggable=true>Card</div><p ondragover="return false" ondrop="say('dropped')">Bin</p>
        <button ondblclick="say('twice')" onmouseenter="say('over')">Hit</button>
        <div style=height:3000px></div><script>onscrollend = () => say('scrolled')</script>""",
        "100 100 dropped over twice scrolled",
        *("mouse_click(@<canvas>)", "mouse_down(@<canvas>)", "mouse_up(@<canvas>)"),
        *("drag_and_drop(<'Card'>, <'Bin'>)", "hover(<'Hit'>)", "dblclick(<'Hit'>)"),
        *("scroll(0, 10)", "noop(300)"),
    )

    def greeting(request):
        given = [request.headers[name] for name in ("Authorization", "X-Tenant", "Cookie")]
        known = given == ["Bearer t0ken-t0ken", "acme", "session=c00kie-c00kie"]
        known &= request.query == {"token": "a&b-12345"}
        facts = "[innerWidth, navigator.language, new Date().getFullYear()].join(' ')"
        picture = f"<img src={other_site.url('/picture')}>"
        return f"""{LOG}{picture}<button onclick="say('{known} ' + {facts})">Tell</button>"""

    cookie = {"name": "session", "value": "c00kie-c00kie", "url": site.origin, "httpOnly": True}
    (state := tmp_path / "state.json").write_text(json.dumps({"cookies": [cookie]}))
    await case(
        *("context", greeting, "True 400 de-DE 2031", "click(<'Tell'>)"),
        path="?token=a%26b-12345",
        headers={"Authorization": "Bearer t0ken-t0ken", "X-Tenant": "acme"},
        storage_state=state,
        viewport=(400, 600),
        locale="de-DE",
        clock="2031-05-06T07:00",
    )
    locked = Reply("No", 401, headers={"WWW-Authenticate": "Basic"})
    site.page("/in", lambda r: "<a href=/in?a=b+c>On</a>" if r.headers["Authorization"] else locked)
    login = site.url("/in").replace("://", "://ada:l0gin-w0rd@")
    task = Task("Go", login, check={"url": "?a=b c", "script": "[1]"}, clock="2031-05-06T07:00")
    await exporter.play("login", task, "click(<'On'>)")

    assert exporter.export()[0] == 0
    variables = {
        "HEADER_AUTHORIZATION": "Bearer t0ken-t0ken",
        "HTTP_PASSWORD": "l0gin-w0rd",
        "HTTP_USERNAME": "ada",
        "PASSWORD": "s3cr3t-w0rd",
        "URL_TOKEN": "a&b-12345",
    }
    told = capsys.readouterr().out
    print(told)
    assert ", ".join(f"SECRET_{name}" for name in variables) in told
    for file in (*exporter.out.glob("*.py"), *exporter.folder.path.rglob("*.json")):
        assert not re.search("t0ken|w0rd|c00kie|b-12345", file.read_text()), file
    for name, value in variables.items():
        monkeypatch.setenv(f"SECRET_{name}", value)
    names = {"form", "dialogs", "tabs", "upload", "pointer", "context", "login"}
    assert exporter.run(site.origin) == [names, set()]
    assert [request.headers["X-Tenant"] for request in other_site.requests] == [None, None]


@pytest.mark.slow
async def test_an_exported_check_fails_wherever_the_tasks_check_does(exporter, site):
    def showing(html):
        return f"""<button onclick="out.innerHTML = `{html}`">Go</button><div id=out></div>"""

    broken = {
        "negated": "Order 17 is not <b>paid</b>",
        "longer": "Order 17 is unpaid",
        "hidden": "<p hidden>Order 17 is paid</p>",
        "transparent": "<p style='opacity:0'>Order 17 is paid</p>",
        "clipped": "<p style='height:0;overflow:hidden'>Order 17 is paid</p>",
        "typed": "<p contenteditable>Order 17 is paid</p>",
        "unchosen": "<select><option>Open<option>Order 17 is paid</select>",
    }
    harmless = {"renumbered": "<h1>New</h1><p>Thanks. ORDER 9f-204 is paid</p>"}
    for name in broken | harmless:
        url = site.page(f"/{name}", showing("Order 17 is paid"))
        await exporter.play(name, Task("Pay", url, check={"text": "paid"}), "click(<'Go'>)")
    url = site.page("/framed", showing("<iframe srcdoc='<input id=sum value=$12.5>'></iframe>"))
    await exporter.play(
        "framed", Task("Pay", url, check={"text": {"#sum": "12.50"}}), "click(<'Go'>)"
    )
    hopeful = """<button onclick="out.append('paid');
        fetch('/pay').then((r) => r.ok || out.remove())">
        Go</button><p id=out></p>"""
    site.page("/pay", "")
    task = Task("Pay", site.page("/hopeful", hopeful), check={"text": "paid"})
    await exporter.play("hopeful", task, "click(<'Go'>)")
    assert exporter.export()[0] == 0
    site.page("/pay", site.late(Reply("", 500), 0.15))
    for name, html in (broken | harmless).items():
        site.page(f"/{name}", showing(html))
    assert exporter.run(site.origin, impatient=True) == [
        {*harmless, "framed"},
        {*broken, "hopeful"},
    ]


async def test_what_only_the_live_page_rules_out_is_named(launcher, site):
    closed = "<p id=h></p><script>h.attachShadow({mode: 'closed'}).innerHTML = '<a href=#on>On</a>'"
    task = Task("Go", site.page("/", f"{closed}</script>"), check={"url": "#on"})
    episode = await play(task, following("click(<'On'>)"), launcher=launcher)
    assert episode.passed
    assert episode.script == {"obstacles": ["no locator can reach the target of click('4')"]}
