"""The test that `--webagent-benchmark` runs for each task, seed and agent."""

from typing import Any


# A plain function, because pytest-asyncio's auto mode would take over a coroutine.
def test(webagent: Any, webagent_task: Any) -> None:
    __tracebackhide__ = True
    webagent.run(webagent_task)  # As in any test, a failure that is not read fails it.
