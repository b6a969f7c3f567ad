import io

import PIL.Image
import pytest

from pytest_webagent.benchmarks.miniwob.task import MiniWoBTask
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.spec import Spec
from pytest_webagent.runner.registry import find_benchmark
from tests.support.bridge import bridged, needs_browsergym
from tests.support.browsing import on, scripted
from tests.support.episodes import play
from tests.support.site import Reply, Site

TASKS = """
import os, urllib.request
from browsergym.core.registration import register_task
from browsergym.core.task import AbstractBrowserTask

class Desk(AbstractBrowserTask):
    def __init__(self, seed, site, fate=None):
        super().__init__(seed)
        self.site, self.fate, self.slow_mo = site, fate, 0
        self.viewport, self.locale = {"width": 500, "height": 400}, "de-DE"
        self.timezone_id = "Asia/Tokyo"

    def setup(self, page):
        self.page, self.ticket = page, self.random.randint(1000)
        spare = page.context.new_page()
        spare.goto(self.site + "/login")
        page.goto(self.site + "/desk")
        picture = {"type": "image_url", "image_url": {"url": self.site + "/dot.png"}}
        return [{"type": "text", "text": f"Close ticket {self.ticket}"}, picture], {}

    def validate(self, page, chat_messages):
        if self.fate == "die":
            os._exit(3)
        if chat_messages[-1]["role"] == "assistant":
            return 0.5, False, "Noted: " + chat_messages[-1]["message"], {}
        closed = page.url.endswith("#closed")
        return 0.5 * closed, closed, "", {}

    def teardown(self):
        urllib.request.urlopen(f"{self.site}/teardown?ticket={self.ticket}")

register_task("office.desk", Desk)
"""
DESK = """<title>Desk</title><p>{cookie}</p><p id=where></p>
<a href=/report download=report.txt>Report</a>
<button onclick="if (confirm('Sure?')) location.hash = 'closed'">Close</button>
<script>where.innerText = [innerWidth, navigator.language, new Date().getTimezoneOffset()]
</script>"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("office")
    (folder / "office_tasks.py").write_text(TASKS)
    return folder


@pytest.fixture
def office():
    PIL.Image.new("RGB", (2, 2)).save(dot := io.BytesIO(), "PNG")
    with Site() as site:
        site.page("/login", Reply("<title>In</title>", headers={"Set-Cookie": "user=ada"}))
        site.page("/desk", lambda request: DESK.format(cookie=request.headers["Cookie"]))
        site.page("/dot.png", Reply(dot.getvalue(), content_type="image/png"))
        site.page("/report", Reply("figures", content_type="text/plain"))
        site.page("/teardown", "")
        yield site


def user_browser(root, site, fate=""):
    kwargs = f'{{"site": "{site.origin}", "fate": "{fate}"}}'
    benchmark = bridged(f"browsergym:office.*,module=office_tasks,kwargs={kwargs}", root)
    [task] = benchmark.tasks(benchmark.splits["all"], [7])
    return task


def torn_down(site):
    return [request.query for request in site.requests if request.path == "/teardown"]


@needs_browsergym
async def test_a_worker_that_dies_costs_one_episode_and_its_teardown_runs(launcher, root, office):
    episode = await play(
        user_browser(root, office, "die"), scripted(["noop(0)"]), launcher=launcher
    )
    assert episode.ending == "worker_crash"
    assert "died before it finished validate, with exit code 3" in episode.detail
    assert torn_down(office) == [{"ticket": "175"}]


@needs_browsergym
async def test_a_task_class_of_ones_own(launcher, root, office, tmp_path):
    steps = ["tab_focus(0)", on("Report"), "send_msg_to_user('soon')", on("Close"), on("OK")]
    episode = await play(
        user_browser(root, office), scripted(steps), launcher=launcher, downloads=tmp_path
    )
    assert (episode.ending, episode.passed, episode.reward) == ("done", True, 1.0), episode.detail
    assert (episode.task, episode.goal) == ("browsergym/office.desk", "Close ticket 175")
    first, second, _, after_message, _ = (step.observation for step in episode.steps)
    assert [(tab.title, tab.active) for tab in first.tabs] == [("Desk", False), ("In", True)]
    assert first.goal_images[0].data.startswith(b"\x89PNG")
    assert "user=ada" in second.tree
    assert "500,de-DE,-540" in second.tree
    assert "message 'Noted: soon'" in after_message.tree
    assert (tmp_path / "report.txt").read_text() == "figures"
    assert torn_down(office) == [{"ticket": "175"}]


@needs_browsergym
async def test_a_half_right_miniwob_answer_is_judged_as_the_native_one_is(launcher):
    agent, benchmark = scripted([on("Submit")]), bridged("browsergym:miniwob.click-checkboxes")
    [task] = benchmark.tasks(benchmark.splits["all"], None)
    theirs = await play(task, agent, launcher=launcher)
    ours = await play(MiniWoBTask.of("click-checkboxes", 0), agent, launcher=launcher)
    assert (theirs.goal, theirs.ending, theirs.limits) == (ours.goal, "done", ours.limits)
    assert theirs.verdict == ours.verdict
    assert (theirs.verdict.passed, theirs.verdict.upstream_passed) == (False, True)


@needs_browsergym
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "browsergym:miniwob.clik-test",
            "unknown task 'miniwob.clik-test'. Nearest: miniwob.click-test",
        ),
        ("browsergym:x.*,module=absent", "No module named 'absent'. Install it for .*python=PATH"),
        ("browsergym:openended,kwargs=[1]", "kwargs must be a JSON object"),
        ("browsergym:openended", "openended: TypeError: .*'start_url'"),
    ],
)
def test_bad_input(text, message):
    def start():
        benchmark = bridged(text)
        benchmark.check_sites(benchmark.tasks(benchmark.splits["all"], None))

    with pytest.raises(InputError, match=message):
        start()


def test_a_missing_environment_gives_the_command(monkeypatch, tmp_path):
    monkeypatch.setenv("PYTEST_WEBAGENT_CACHE", str(tmp_path))
    for name in ("browsergym:miniwob.*", "workarena-l2"):
        with pytest.raises(InputError, match="`webagent setup browsergym`"):
            _ = find_benchmark(Spec(name), {}).splits
