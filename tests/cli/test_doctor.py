import subprocess
import sys
from pathlib import Path

import pytest

from pytest_webagent.browser.pages.discovery import find_browser
from pytest_webagent.cli import doctor, main
from pytest_webagent.core.errors import InputError


@pytest.fixture
def bare_machine(monkeypatch, tmp_path):
    monkeypatch.delenv("PYTEST_WEBAGENT_BROWSER", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path / "browsers"))
    return tmp_path


def executable(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o755)
    return str(path)


def test_a_working_set_up(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("PYTEST_WEBAGENT_CACHE", str(tmp_path))
    monkeypatch.setenv("PYTEST_WEBAGENT_AGENTLAB_PYTHON", sys.executable)
    monkeypatch.setattr(doctor, "version_of", lambda name: None if name == "openpyxl" else "1")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-to-be-shown")
    assert main(["doctor"]) == 0
    said = capsys.readouterr().out
    assert "125 tasks" in said
    assert "OPENAI_API_KEY" in said
    assert "sk-not" not in said
    assert "ok       extras    azure, bedrock, hub, mcp" in said
    assert "-        extras    gaia: pip install 'pytest-webagent[NAME]'" in said
    assert f"agentlab runs on {sys.executable}" in said
    assert "`webagent setup browsergym`" in said
    assert "`webagent setup osworld,data=CLONE`" in said


def test_a_missing_browser(bare_machine, capsys):
    assert main(["doctor"]) == 1
    assert (
        "MISSING  browser   no Chromium was found. Run `webagent setup`" in capsys.readouterr().out
    )


def test_the_setting_comes_first_then_playwrights_own_then_path(bare_machine):
    with pytest.raises(InputError, match="webagent setup"):
        find_browser()
    on_path = executable(bare_machine / "chromium")
    assert find_browser().address == on_path
    ask = "from playwright.sync_api import sync_playwright as s\n"
    ask += "with s() as p: print(p.chromium.executable_path)"
    own = executable(Path(subprocess.check_output([sys.executable, "-c", ask], text=True).strip()))
    assert find_browser().address == own
    assert find_browser(on_path).address == on_path
