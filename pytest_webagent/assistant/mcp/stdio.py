"""Serve one client on standard input and output, until it leaves or a signal comes."""

import asyncio
import contextlib
import io
import os
import signal
import sys

from pytest_webagent.assistant.mcp.jobs import Jobs
from pytest_webagent.assistant.mcp.server import server_for
from pytest_webagent.settings import Settings


async def serve(settings: Settings) -> None:
    """Serve MCP on standard input and output. A signal cancels the running goal and exits."""
    jobs, stopping = Jobs(settings), []

    async def stop(number: int) -> None:
        try:
            await jobs.close()
        finally:
            os._exit(128 + number)  # The SDK's thread would wait for ever for a line of input.

    def on_signal(number: int) -> None:
        stopping.append(asyncio.create_task(stop(number)))

    for number in (signal.SIGINT, signal.SIGTERM):
        with contextlib.suppress(NotImplementedError):  # On Windows.
            asyncio.get_running_loop().add_signal_handler(number, on_signal, number)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    try:
        await server_for(jobs).run_stdio_async()
    finally:
        # The SDK turns stdout into stderr only while it serves. Buffers are flushed later.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
