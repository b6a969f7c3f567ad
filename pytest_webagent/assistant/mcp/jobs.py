"""Work for the one browser, a job at a time. A job may outlive the request that began it."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

from pytest_webagent.assistant.narration import lines_of
from pytest_webagent.assistant.result import Result
from pytest_webagent.assistant.session import Assistant
from pytest_webagent.assistant.settings import load_env_file
from pytest_webagent.core.episode import Step
from pytest_webagent.core.folders import RUNS, new_run_path
from pytest_webagent.guards.approvals import Request
from pytest_webagent.settings import Settings


@dataclass(frozen=True)
class Question:
    """A job's request for approval, and the future of its answer."""

    request: Request
    answer: asyncio.Future[bool] = field(default_factory=asyncio.Future)

    def settle(self, answer: bool | Exception) -> None:
        if self.answer.done():  # The goal was stopped meanwhile.
            return
        if isinstance(answer, Exception):
            self.answer.set_exception(answer)
        else:
            self.answer.set_result(answer)


Work = Callable[[Assistant, "Job"], Awaitable[list[Result]]]


class Job:
    """The work of one tool call, with a queue of its news and questions."""

    task: asyncio.Task[list[Result]]

    def __init__(self) -> None:
        self.events: asyncio.Queue[str | Question | None] = asyncio.Queue()
        """News, questions, and None when the task is done."""
        self.reported = 0
        self._cancelled = False

    def tell(self, news: str) -> None:
        self.events.put_nowait(news)

    def cancel(self) -> None:
        if not self._cancelled:  # A second time would cut its clearing up short.
            self._cancelled = True
            self.task.cancel()


class Jobs:
    """Runs jobs one at a time.

    The first makes the assistant, so that a client hears of bad settings.
    """

    _current: Job

    def __init__(self, settings: Settings) -> None:
        # A client starts the server with the same flags each time, so `out` holds many runs.
        self.runs = (settings.out or Path(RUNS)).absolute()
        self.settings = settings
        self._assistant: Assistant | None = None
        self._stack = contextlib.AsyncExitStack()
        self._turn = asyncio.Lock()
        self._open: set[Job] = set()

    def start(self, work: Work) -> Job:
        job = Job()
        if self._open:
            job.tell("Waiting for an earlier goal")
        self._open.add(job)
        job.task = asyncio.create_task(self._do(work, job))
        job.task.add_done_callback(lambda _: self._end(job))
        return job

    async def close(self) -> None:
        for job in self._open:
            job.cancel()
        async with self._turn:
            await self._stack.aclose()

    async def _do(self, work: Work, job: Job) -> list[Result]:
        async with self._turn:
            self._current = job
            if self._assistant is None:
                load_env_file()  # A key that was missing may be there now.
                settings = self.settings.replaced(out=self.runs / new_run_path(self.runs).name)
                made = Assistant(settings, on_step=self._show, ask=self._ask, tell=self._tell)
                self._assistant = await self._stack.enter_async_context(made)
            self._assistant.results.clear()  # They hold screenshots, and a server runs for days.
            return await work(self._assistant, job)

    def _end(self, job: Job) -> None:
        self._open.remove(job)
        job.events.put_nowait(None)

    def _show(self, step: Step) -> None:
        self._tell(f"Step {step.observation.step}: {'; '.join(lines_of(step))}")

    def _tell(self, news: str) -> None:
        self._current.tell(news)

    async def _ask(self, request: Request) -> bool:
        self._current.events.put_nowait(question := Question(request))
        return await question.answer
