"""The test that `--webagent-benchmark` runs for each task, seed and agent."""

from pytest_webagent.core.task import Task
from pytest_webagent.plugin.driver import Webagent


# A plain function, because pytest-asyncio's auto mode would take over a coroutine.
def test(webagent: Webagent, webagent_task: Task) -> None:
    __tracebackhide__ = True
    webagent.run(webagent_task)  # As in any test, a failure that is not read fails it.
