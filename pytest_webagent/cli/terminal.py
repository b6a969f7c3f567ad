"""The person at the terminal: what they are shown, what they are asked, and their Ctrl-C."""

import asyncio
import contextlib
import os
import shlex
import signal
import sys
import threading
from collections.abc import Coroutine
from concurrent.futures import Future, InvalidStateError
from pathlib import Path
from typing import Any, TypeVar

from pytest_webagent.assistant.narration import lines_of, one_line
from pytest_webagent.core.episode import Step
from pytest_webagent.guards.approvals import Request

T = TypeVar("T")


def say(text: str, end: str = "\n") -> None:
    """Print to stderr, so that stdout holds only the answer."""
    print(text, end=end, file=sys.stderr, flush=True)


def show_step(step: Step) -> None:
    lines = [*([f"({one_line(step.thought)})"] if step.thought.strip() else []), *lines_of(step)]
    for number, line in enumerate(lines):
        say(f"{'' if number else step.observation.step:>3}  {line}")


def point_to(run: Path) -> None:
    shown = run.relative_to(Path.cwd()) if run.is_relative_to(Path.cwd()) else run
    say(f"See each step: {shlex.join(['webagent', 'report', str(shown), '--open'])}")


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


async def ask(request: Request) -> bool:
    """Ask the person at the terminal whether an action may run."""
    if sys.platform != "win32":  # What was typed before the question is no answer to it.
        import termios

        with contextlib.suppress(termios.error):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
    say(f"     {request} Allow? [y/N] ", end="")
    line: Future[bytes] = Future()

    def read() -> None:
        typed = b""
        with contextlib.suppress(OSError):
            # Not through sys.stdin, whose lock a waiting thread would hold at exit.
            typed = os.read(sys.stdin.fileno(), 1024)
        with contextlib.suppress(InvalidStateError):
            line.set_result(typed)

    threading.Thread(target=read, daemon=True).start()
    return (await asyncio.wrap_future(line)).strip().lower() in (b"y", b"yes")


def until_interrupted(work: Coroutine[Any, Any, T]) -> T:
    """Run `work`. Ctrl-C and SIGTERM cancel it, let it clear up, and raise KeyboardInterrupt."""

    async def main() -> T:
        task, loop = asyncio.current_task(), asyncio.get_running_loop()
        assert task is not None
        with contextlib.suppress(NotImplementedError, RuntimeError):  # Windows, or a thread.
            loop.add_signal_handler(signal.SIGTERM, task.cancel)
        return await work

    try:
        return asyncio.run(main())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
