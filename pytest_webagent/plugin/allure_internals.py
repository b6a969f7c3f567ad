"""Every use of allure-pytest's private API. A test fails if a release moves one of these parts."""

from pathlib import Path


def redirect_results(folder: Path) -> None:
    """Have Allure write its results into `folder`, and no longer into `--alluredir`.

    Its file logger cannot be swapped for another: allure-pytest unregisters it by name at the end.
    """
    from allure_commons import plugin_manager
    from allure_commons.logger import AllureFileLogger

    for plugin in plugin_manager.get_plugins():
        if isinstance(plugin, AllureFileLogger):
            plugin._report_dir = folder
