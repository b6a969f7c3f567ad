from pathlib import Path

from pytest_webagent.core.folders import user_path


def test_a_tilde_is_a_home_only_if_there_is_one():
    assert user_path("~/runs") == Path.home() / "runs"
    assert user_path("~no-such-user/runs") == Path("~no-such-user/runs")
