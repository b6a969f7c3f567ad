"""Keep time limits from firing while a person is in pytest's debugger."""

from pytest_webagent.core.clock import debugging


class DebuggerHooks:
    """A pytest plugin that lifts the time limits from the debugger's start to the test's end.

    They cannot return sooner, as pytest tells of no later stop, such as one at a `break`.
    """

    def pytest_enter_pdb(self) -> None:
        debugging.set()

    def pytest_runtest_logfinish(self) -> None:
        debugging.clear()
