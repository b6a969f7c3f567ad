from allure_commons import plugin_manager
from allure_commons.logger import AllureFileLogger

from pytest_webagent.plugin.allure_internals import redirect_results


def test_allure_writes_into_the_folder_that_it_is_redirected_to(tmp_path, monkeypatch):
    logger = AllureFileLogger(tmp_path / "first")
    monkeypatch.setattr(plugin_manager, "get_plugins", lambda: {logger, object()}, raising=False)
    (tmp_path / "second").mkdir()
    redirect_results(tmp_path / "second")
    logger.report_attached_data(body="text", file_name="a.txt")
    assert [path.parent.name for path in tmp_path.rglob("a.txt")] == ["second"]
