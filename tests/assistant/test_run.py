import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_webagent import run_goal
from pytest_webagent.cli import main
from pytest_webagent.core.errors import InputError
from pytest_webagent.results.folder import RunFolder
from tests.support.browsing import on, scripted
from tests.support.model_server import ModelServer
from tests.support.site import Site

Idle = scripted([])
Buyer = scripted([on("Place order")])
IDLE, BUYER = (f"--agent={__name__}:{name}" for name in ("Idle", "Buyer"))


def shopper(request):
    page = request.text.rpartition("Page:")[2]
    if link := re.search(r"\[(\d+)\] link 'Cart'", page):
        return f"click('{link[1]}')"
    return "send_msg_to_user('A blue mug\x1b[2J')"


def test_a_goal_is_shown_reported_and_replayed_as_a_test(folder, project, shop, capsys):
    goal = "What is in the ${cart}?"
    banner = "We use cookies. <button onclick=this.parentNode.remove()>Reject all</button>"
    cart = "<h1>Shop</h1><p>Basket 20481</p><p>One blue mug</p>"
    shop.page("/cart", f"{cart}<div role=dialog style='position: fixed; top: 0'>{banner}</div>")
    with ModelServer(shopper, key="from-the-file") as server:
        variables = f"OPENAI_API_KEY=from-the-file\r\nPYTEST_WEBAGENT_BASE_URL={server.url}\r\n"
        Path(".env").write_text(variables + "PYTEST_WEBAGENT_MODEL=openai/m", encoding="utf-8-sig")
        saving = ["--url", shop.url(), "--save-task=t/mine.yaml", "--cookie-banners=dismiss"]
        assert main(["run", "A private errand", BUYER, *saving]) == 1
        assert "There is no terminal to ask on" in capsys.readouterr().err
        assert shop.paths == ["/"]
        assert not Path("t/mine.yaml").exists()
        assert main(["run", goal, *saving, "--out=run"]) == 0
    out, err = capsys.readouterr()
    assert out == "A blue mug\\x1b[2J\n"
    assert re.search(r"0  click\('\d+'\) on link 'Cart'\n  1  send_msg", err)
    assert "\x1b" not in err
    assert main(["report", "run"]) == 0
    assert "A blue mug" in "".join(p.read_text() for p in Path("run").glob("report/**/*.js"))

    saved = Path("t/mine.yaml").read_text()
    assert "      url: /cart\n      text: One blue mug\n" in saved
    [cassette] = Path("t/cassettes").glob("*/*.yaml")
    assert "private errand" not in cassette.read_text()
    assert "We use cookies" not in cassette.read_text()
    assert "from-the-file" not in cassette.read_text()

    for name in ("OPENAI_API_KEY", "PYTEST_WEBAGENT_BASE_URL", "PYTEST_WEBAGENT_MODEL"):
        del os.environ[name]
    with Site() as moved:
        moved._pages, os.environ["WEBAGENT_SITE"] = shop._pages, moved.origin
        replay = project.run(*shlex.split(re.search("Replay it.*: pytest (.*)", err)[1]))
    assert replay.ret == 0, replay.text
    wanted = {"goal": goal, "outcome": "passed", "replayed_calls": 2, "live_calls": 0}
    assert replay.episode.items() >= wanted.items()


@pytest.mark.slow
def test_the_real_models_saved_goal_replays(project):
    result = project.run(str(Path(__file__).parents[2] / "examples" / "assistant"))
    wanted = {"outcome": "passed", "ending": "answered", "replayed_calls": 1, "live_calls": 0}
    assert result.episode.items() >= wanted.items(), result.text


@pytest.mark.skipif(sys.platform == "win32", reason="it has no pseudo-terminals")
def test_the_terminal_is_asked_and_ctrl_c_keeps_the_trace(folder, shop):
    Path("mine.py").write_text(
        "class Buyer:\n"
        "    def act(self, observation):\n"
        "        ids = [e.id for e in observation.elements if e.name == 'Place order']\n"
        "        return f'click({ids[-1]!r})' if ids else 'go_back()'\n"
    )
    keyboard, terminal = os.openpty()
    command = ["-m", "pytest_webagent.cli", "run", "Buy", "--url", shop.url(), "--out=run"]
    with subprocess.Popen(
        [sys.executable, *command, "--agent=mine:Buyer", "--json"],
        stdin=terminal,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:

        def question():
            said = b""
            while not said.endswith(b"[y/N] "):
                said += (byte := process.stderr.read(1))
                assert byte, said
            return said

        assert b"Place order" in question()
        os.write(keyboard, b"y\n")
        question()
        os.killpg(process.pid, signal.SIGINT)
        out, err = process.communicate()
    os.close(keyboard), os.close(terminal)
    assert process.returncode == 130
    assert json.loads(out).items() >= {"finished": False, "ending": "cancelled", "steps": 3}.items()
    assert b"Traceback" not in err
    assert shop.paths.count("/order") == 1
    [record] = RunFolder(Path("run")).records()
    assert len(json.loads(Path("run", record.trace, "trace.json").read_text())["steps"]) == 3
    assert RunFolder(Path("run")).read_manifest()["complete"] is False


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Go", IDLE, "--url=file:///etc/hosts"], "not 'file:///etc/hosts'"),
        (["Go", IDLE, "--url=example.com"], "not 'example.com'"),
        ([" ", IDLE], "the goal must be"),
        (["Go"], "needs a model: add --model=provider/name"),
        (["Go", "--model=openai/gpt-5"], "OPENAI_API_KEY"),
        (["Go", IDLE, "--max-steps=0"], "--max-steps must be at least 1, not 0"),
        (["Go", IDLE, "--approve=paying"], "'paying'"),
        (["Go", IDLE, "--cdp=chrome please"], "not 'chrome please'"),
        (["Go", IDLE, "--cdp=1", "--profile=work"], "--profile cannot be given"),
        (["Go", IDLE, "--browser=./nowhere"], "--browser: './nowhere'"),
        (["Go", IDLE, "--url=http://shop.test", "--secret=UNSET"], "'UNSET' has no value"),
        (["Go", IDLE, "--url=http://shop.test", "--save-task=t.txt"], "'t.txt' must end in"),
        (["Go", IDLE, "--save-task=t.yaml"], "needs a --url"),
        (["missing.yaml", IDLE], "missing.yaml: the file cannot be read"),
        (["chain.yaml", IDLE, "--url=http://shop.test"], "--url is for one goal"),
    ],
)
def test_bad_input_is_named_before_anything_runs(folder, capsys, arguments, message):
    assert main(["run", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert not [*folder.iterdir()]


def test_the_function_names_a_wrong_keyword(folder):
    with pytest.raises(InputError, match=r"unknown setting 'max_step'.*max_steps"):
        run_goal("Go", max_step=3)


async def test_the_blocking_function_points_to_the_other_in_a_loop(folder):
    with pytest.raises(InputError, match="await arun_goal"):
        run_goal("Go")


@pytest.mark.parametrize(
    "line",
    [
        "OPENAI_BASE_URL=http://far.invalid/v1",
        "PYTEST_WEBAGENT_MODEL=openai/m,base_url=http://far.invalid/v1,key_env=OPENAI_API_KEY",
    ],
)
def test_an_env_file_cannot_redirect_a_key_that_it_does_not_hold(folder, shop, capsys, line):
    os.environ["OPENAI_API_KEY"] = "dummy"
    Path(".env").write_text(line)
    assert main(["run", "Look", IDLE, "--url", shop.url()]) == 2
    assert "would send the OPENAI_API_KEY of your environment" in capsys.readouterr().err
    Path(".env").write_text(f"OPENAI_API_KEY=dummy\n{line}")
    assert main(["run", "Look", IDLE, "--timeout=0"]) == 2
    assert "--timeout must be at least" in capsys.readouterr().err
