"""A browser that is already running elsewhere: here, on loopback."""

import json
import os
import re
import signal
import subprocess
import sys

import pytest

from pytest_webagent.browser.pages.discovery import find_browser


def playwright_server(binary, folder):
    settings = {"executablePath": binary, "host": "127.0.0.1"}
    (config := folder / "server.json").write_text(json.dumps(settings))
    command = ["-m", "playwright", "launch-server", "--browser=chromium", f"--config={config}"]
    return [sys.executable, *command]


def cdp_endpoint(binary, folder):
    quiet = ("--disable-background-networking", "--disable-component-update", "--disable-sync")
    rights = ["--no-sandbox"] * (os.geteuid() == 0)
    port = ("--remote-debugging-port=0", f"--user-data-dir={folder}")
    return [binary, "--headless", *quiet, *rights, *port]


@pytest.mark.parametrize("server", [playwright_server, cdp_endpoint])
def test_a_remote_browser_gives_passes_and_failures(project, tmp_path, server):
    project.write(agent="def gives_up(observation): return \"report_infeasible('no')\"")
    command = server(find_browser(None, headed=False).address, tmp_path)
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, process_group=0, **output) as process:
        try:
            url = next(
                found[0] for line in process.stdout if (found := re.search(r"ws://\S+", line))
            )
            agents = ("--webagent-agent=reference", "--webagent-agent=agent:gives_up")
            result = project.miniwob("click-test", *agents, f"--webagent-browser={url}")
        finally:
            os.killpg(process.pid, signal.SIGTERM)
    assert [line["outcome"] for line in result.lines] == ["passed", "failed"]
