import base64

from tests.support.site import Reply, Site

TESTS = """
from pytest_webagent import Task

class Clicker:
    def act(self, observation):
        buttons = [each for each in observation.elements if each.role == "button"]
        return f"click('{buttons[observation.step].id}')"

def test_buttons(webagent):
    assert webagent.run(Task("Click", "ORIGIN/"), agent=Clicker).ending == "answered"

def test_wall(webagent):
    webagent.run(Task("Click", "ORIGIN/wall"), agent=Clicker)

def test_own_page(webagent, webagent_page):
    webagent.run(Task("Click", "ORIGIN/"), agent=Clicker, page=webagent_page)
"""
BUTTONS = """<button onclick="fetch('/sent?driven=' + navigator.webdriver)">Send</button>
<button onclick="fetch('/deleted')">Delete</button>"""


def test_the_options_reach_a_run(project):
    login = "Basic " + base64.b64encode(b"me:hunter@22").decode()

    def after_login(html):
        demand = Reply(status=407, headers={"Proxy-Authenticate": "Basic realm=proxy"})
        return lambda request: html if request.headers["Proxy-Authorization"] == login else demand

    with Site() as site, Site() as proxy:
        proxy.page("/", after_login(BUTTONS))
        proxy.page("/wall", after_login("<div class=g-recaptcha></div>"))
        project.write(test_it=TESTS.replace("ORIGIN", site.origin))
        result = project.run(
            "--webagent-approve=send",
            "--webagent-captcha-wait=0",
            "--webagent-pace=human",
            f"--webagent-proxy=http://me:hunter@22@{proxy.host}",
            "--webagent-stealth",
            "--webagent-screenshots=off",
        )
    endings = [episode["ending"] for episode in result.episodes]
    assert endings == ["not_approved", "cancelled", "captcha"]
    assert "--webagent-proxy cannot be given to a page that exists already" in result.text
    assert site.paths == []
    assert "/deleted" not in proxy.paths
    assert [each.query for each in proxy.requests if each.path == "/sent"] == [{"driven": "false"}]
    assert "--webagent-approve=send" in result.text
    kept = result.text.partition("test session starts")[2]
    kept += "".join(path.read_text() for path in result.folder.rglob("*.json*"))
    assert "hunter" not in kept
    assert "22@" not in kept
