import sys

import pytest

from pytest_webagent.browser.pages.discovery import find_everyday_browser
from pytest_webagent.core.errors import InputError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it lays out each system's files")


@pytest.mark.parametrize(
    ("platform", "name", "file"),
    [
        ("linux", "Edge", "microsoft-edge-stable"),
        ("linux", None, "vivaldi"),
        ("darwin", "brave", "Applications/Brave Browser.app/Contents/MacOS/Brave Browser"),
        ("win32", "opera", "Programs/Opera/opera.exe"),
    ],
)
def test_a_browser_is_found_where_its_system_keeps_it(tmp_path, monkeypatch, platform, name, file):
    for variable in ("PATH", "HOME", "LOCALAPPDATA"):
        monkeypatch.setenv(variable, str(tmp_path))
    (program := tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    program.touch(0o755)
    monkeypatch.setattr(
        "pytest_webagent.browser.pages.discovery.sys", type("", (), {"platform": platform})
    )
    assert find_everyday_browser(name, headed=True, lasting=True).address == str(program)
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    assert find_everyday_browser(None, headed=False, lasting=False).address == str(program)
    with pytest.raises(InputError, match="'chrome' is not installed"):
        find_everyday_browser("chrome", headed=True, lasting=True)
