"""`command:...` in real pytest runs."""

import io
import json
import os
import re
import shutil
import signal
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
import yaml
from PIL import Image

from pytest_webagent.core.errors import InputError
from pytest_webagent.runner.registry import find_agent
from tests.support.model_server import Answer, ModelServer

PYTHON = f"command:{sys.executable} -S"
AGENT = f"--webagent-agent={PYTHON} tool_user.py"
SHOP = "<h1>Shop</h1><button onclick=\"this.outerHTML='<p>Order 77 placed'\">{}</button>"
LINGERER = """
import json, os, subprocess, sys, urllib.request
child = subprocess.Popen(["sh", "-c", "trap '' TERM; exec sleep 600"])
urls = [os.environ[name] for name in ("OPENAI_BASE_URL", "WEBAGENT_MCP_URL", "WEBAGENT_CDP_URL")]
report = {"pids": [os.getpid(), child.pid], "urls": urls, "worker": os.getppid()}
urllib.request.urlopen(sys.argv[1], json.dumps(report).encode())
child.wait()
"""


@pytest.fixture
def project(project):
    shutil.copy(Path(__file__).parent / "programs" / "tool_user.py", project.path)
    return project


def buy(request):
    if button := re.search(r"\[(\w+)\] button", request.text):
        return json.dumps({"name": "click", "bid": button[1]})
    return "Order 77"


def write_tasks(project, url, count=1):
    check = {"text": "placed", "answer_contains": "77"}
    tasks = [
        {"id": f"t{n}", "goal": f"Buy mug {n}", "url": url, "check": check} for n in range(count)
    ]
    (project.path / "tasks.yaml").write_text(yaml.safe_dump({"tasks": tasks}))
    return "--webagent-benchmark=tasks.yaml"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "names no program"),
        ("no-such-program agent.js", "no program no-such-program can be run on PATH"),
        ("./agent.sh", "no program ./agent.sh can be run from"),
        ("A=1 sh", "begin with `env`"),
        ("sh -c 'open", "No closing quotation"),
    ],
)
def test_a_command_that_cannot_start_is_refused(line, message, tmp_path):
    with pytest.raises(InputError, match=re.escape(message)):
        find_agent(f"command:{line}", [tmp_path]).check(None)


def test_a_command_line_is_not_read_as_settings():
    assert find_agent("Command: sh -c 'a,b=c' ").name == "command:sh -c 'a,b=c'"


def test_a_command_records_replays_misses_and_heals(project, site):
    tasks = write_tasks(project, site.page("/", SHOP.format("Buy")))
    with ModelServer(buy) as server:
        record = [f"--webagent-base-url={server.url}", "--webagent-model=openai/gpt-6-luna"]
        live = project.run(tasks, AGENT, *record, "--webagent-record=once")
        assert (live.ret, live.episode["steps"], live.episode["input_tokens"]) == (0, 2, 200)
        assert live.episode["cost"] > 0
        folder = live.folder / live.episode["trace"]
        assert (folder / "stdout.txt").read_text().startswith("Not the answer")
        assert len(list(folder.glob("*.jpg"))) >= 2
        assert "click(" in json.dumps(live.trace(live.episode)["steps"][0])

        replay = project.run(tasks, AGENT, "--webagent-cassettes=cassettes")
        assert (replay.ret, replay.episode["replay"], len(server.requests)) == (0, "exact", 2)

        site.page("/", SHOP.format("Order now"))
        missed = project.run(tasks, AGENT, "--webagent-cassettes=cassettes")
        assert (missed.episode["ending"], len(server.requests)) == ("cassette_miss", 2)

        healed = project.run(tasks, AGENT, *record, "--webagent-record=heal")
        assert (healed.ret, healed.episode["replay"]) == (0, "healed")
        assert "Order now" in next((project.path / "cassettes").glob("*/*.yaml")).read_text()

    unnamed = project.run(tasks, "--webagent-cassettes=cassettes")
    assert unnamed.ret == pytest.ExitCode.USAGE_ERROR
    assert "is run only if you name it" in unnamed.text


def test_limits_secrets_crashes_and_the_processes_of_python_agents(project, site, other_site):
    site.page("/", "<input aria-label=Password><button onclick=\"confirm('Sure?')\">Ask</button>")
    Image.new("RGB", (1, 1)).save(picture := io.BytesIO(), "PNG")
    project.write(
        test_cases=f"""
        import asyncio, subprocess, sys
        import pytest
        from pytest_webagent import Task

        PICTURE = {picture.getvalue()!r}

        def run(webagent, code, **options):
            task = Task("Go", {site.url()!r}, **options)
            line = f"from tool_user import *; {{code}}"
            return webagent.run(task, agent=f'{PYTHON} -c "{{line}}"')

        def test_crash(webagent):
            code = "sys.exit(os.environ['WEBAGENT_SECRETS'])"
            run(webagent, code, secrets={{"pw": "hunter2xyz"}})

        def test_pictures(webagent):
            code = "print(open(*json.loads(os.environ['WEBAGENT_GOAL_IMAGES']), 'rb').read())"
            assert run(webagent, code, goal_images=[PICTURE]).answer == repr(PICTURE)

        def test_tools(webagent):
            episode = run(
                webagent,
                "import re; a, b = re.findall('.(\\\\d+). (?:textbox|button)', tool('observe'));"
                "said = [tool('fill', bid=a, value='{{{{pw}}}}'), tool('fly'),"
                "tool('goto', url={other_site.url()!r}), tool('click', bid=b)];"
                "tool('send_msg_to_user', text=repr(said)); sys.exit(1)",
                secrets={{"pw": "hunter2xyz"}},
                allowed_hosts=["127.0.0.1"],
            )
            assert (episode.ending, len(episode.steps)) == ("answered", 4)
            typed, unknown, blocked, dialog = eval(episode.answer)
            assert "value=" in typed and "fly" in unknown and "failed" in blocked
            assert "Sure?" in dialog

        @pytest.mark.parametrize("call", ["ask('Hello')", "tool('noop', wait_ms=0)"])
        def test_steps(webagent, call):
            episode = run(webagent, f"[{{call}} for _ in range(9)]", max_steps=2)
            assert (episode.ending, len(episode.steps)) == ("max_steps", 2)

        ASKING = [sys.executable, "-Sc", "from tool_user import *; ask('a b'); print(ask('c d'))"]

        def stepping(observation):
            return f"send_msg_to_user({{subprocess.check_output(ASKING, text=True).strip()!r}})"

        async def blocking(task, page):
            return subprocess.check_output(ASKING, text=True).strip()

        @pytest.mark.parametrize("agent", [stepping, blocking])
        def test_child(webagent, agent):
            episode = webagent.run(Task("Go", {site.url()!r}), agent=agent)
            assert (episode.answer, len(episode.calls)) == ("Fine", 2)
        """,
    )
    with ModelServer(lambda _: "Fine") as server:
        result = project.run(f"--webagent-base-url={server.url}")
    result.assert_outcomes(passed=6, failed=1)
    [crash] = [each for each in result.episodes if each["ending"] == "agent_crash"]
    assert crash["detail"].splitlines() == ["the command exited with code 1", '{"pw": "{{pw}}"}']
    assert "{{pw}}" in (result.folder / crash["trace"] / "stderr.txt").read_text()
    assert not [p for p in result.folder.rglob("*.*") if b"hunter2xyz" in p.read_bytes()]
    assert (len(server.requests), other_site.requests) == (6, [])


def assert_nothing_is_left(report, *others):
    def has_ended(process):
        try:
            process.wait(0.1)
        except psutil.TimeoutExpired:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        return True

    alive = [psutil.Process(pid) for pid in report["pids"] if psutil.pid_exists(pid)]
    for process in (*alive, *others):
        assert any(has_ended(process) for _ in range(600)), process
    for url in report["urls"]:
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", urlsplit(url).port))


@pytest.mark.slow
def test_nothing_is_left_after_a_timeout(project, site):
    project.write(lingerer=LINGERER)
    agent = f"--webagent-agent={PYTHON} lingerer.py {site.page('/report', '')}"
    result = project.run(write_tasks(project, site.page("/", SHOP)), agent, "--webagent-timeout=10")
    assert result.episode["ending"] == "timeout"
    [report] = [json.loads(each.body) for each in site.requests if each.path == "/report"]
    assert_nothing_is_left(report)


@pytest.mark.parametrize(
    "number", [pytest.param(signal.SIGINT, marks=pytest.mark.slow), signal.SIGKILL]
)
def test_nothing_is_left_after_ctrl_c_or_a_killed_worker(project, site, number):
    reports, descendants = [], []

    def end_pytest(request):
        reports.append(report := json.loads(request.body))
        descendants.extend(psutil.Process(report["worker"]).children(recursive=True))
        os.kill(report["worker"], number)
        return ""

    project.write(lingerer=LINGERER)
    agent = f"--webagent-agent={PYTHON} lingerer.py {site.page('/report', end_pytest)}"
    workers = ["-n1", "--max-worker-restart=0"] if number == signal.SIGKILL else []
    result = project.run(write_tasks(project, site.page("/", SHOP)), agent, *workers)
    assert result.ret != 0
    assert_nothing_is_left(*reports, *descendants)


@pytest.mark.slow
def test_four_workers_keep_their_calls_apart_and_the_cost_limit_stops_them(project, site):
    tasks = write_tasks(project, site.page("/", SHOP.format("Buy")), count=8)
    with ModelServer(buy) as server:
        url = f"--webagent-base-url={server.url}"
        project.run(tasks, AGENT, url, "-n4", "--webagent-record=once").assert_outcomes(passed=8)
    cassettes = [path.read_text() for path in (project.path / "cassettes").glob("*/*.yaml")]
    goals = sorted(re.findall(r"Buy mug \d", text) for text in cassettes)
    assert goals == [[f"Buy mug {n}"] * 2 for n in range(8)]

    wait = json.dumps({"name": "noop", "wait_ms": 0})
    with ModelServer(lambda _: Answer(wait, input_tokens=100_000)) as server:
        url = f"--webagent-base-url={server.url}"
        model = "--webagent-model=openai/gpt-6-luna,input_price=2.5,output_price=1"
        stopped = project.run(tasks, AGENT, url, model, "-n4", "--webagent-max-cost=1")
    assert 4 <= len(server.requests) <= 4 + 3  # Each other worker may have one call under way.
    assert "budget" in {each["ending"] for each in stopped.episodes}
    assert stopped.ret != 0
