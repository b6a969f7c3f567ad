"""Each message of the person starts an episode in the same tab, and ends the one under way."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import asdict, replace
from importlib.resources import files

from playwright.async_api import Error

from pytest_webagent.assistant.chat.window import Window
from pytest_webagent.assistant.goals import CurrentTabTask
from pytest_webagent.assistant.narration import lines_of, one_line
from pytest_webagent.assistant.result import Result
from pytest_webagent.assistant.session import Assistant
from pytest_webagent.browser.pages.launch import cause_of
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Step
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.task import Task
from pytest_webagent.core.truncation import shorten
from pytest_webagent.guards.approvals import Request
from pytest_webagent.redaction import mask_of
from pytest_webagent.settings import Settings

_REMEMBERED_LINES = 40
_LONGEST_LINE = 2000


class Conversation:
    """A chat between a person and the assistant, with its window and its transcript."""

    def __init__(self, settings: Settings, start: Task) -> None:
        """`start` gives the first page and the secrets. Its goal is not used."""
        self.window = Window(settings)
        self.assistant = Assistant(
            settings,
            on_step=self._on_step,
            ask=self._ask,
            tell=lambda message: self.window.show("pause", text=message),
        )
        self._start = start
        self._transcript: list[str] = []
        self._turn: asyncio.Task[None] | None = None
        self._decision: asyncio.Future[bool] | None = None
        self._questions = 0

    @contextlib.asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        async with self.assistant:
            await self.assistant.start()
            async with self.window.opened():
                await self._open_first_page()
                yield

    async def hold(self) -> None:
        """Respond to what the person does in the window, until they close it."""
        try:
            while event := await self.window.events.get():
                await self._obey(*event)
        finally:
            await self._stop()

    async def _open_first_page(self) -> None:
        async with self.assistant.user_browser.page() as page:
            try:
                if not isinstance(self._start, CurrentTabTask):
                    await page.goto(self._start.url, wait_until="commit")
            except Error as error:
                cause = mask_of(self._start).hide(cause_of(error))
                await self.window.show("problem", text=f"The page did not open: {cause}")
        await self.window.focus()

    async def _obey(self, kind: str, text: str) -> None:
        """Act on one event of the window: an approval's answer, Stop, or a message."""
        if kind in ("allow", "deny"):
            # A click on an earlier question is no answer to this one.
            if text == str(self._questions) and self._decision and not self._decision.done():
                self._decision.set_result(kind == "allow")
        elif kind == "stop":
            if await self._stop():
                self._transcript.append("The person stopped you.")
                await self.window.show("note", text="Stopped. Say what to do next.")
        elif text.strip():
            await self._stop()
            await self.window.show("person", text=text)
            self._turn = asyncio.create_task(self._take_turn(text.strip()))

    async def _stop(self) -> bool:
        """Cancel the goal that is under way, and return whether there was one."""
        turn, self._turn = self._turn, None
        if turn is None:
            return False
        turn.cancel()
        await asyncio.wait([turn])
        if not turn.cancelled():
            turn.result()
        return turn.cancelled()

    async def _take_turn(self, message: str) -> None:
        """Carry out the person's message as a goal, and show how it went."""
        task = CurrentTabTask(message, self._start.url, id="chat", secrets=self._start.secrets)
        briefing = self._briefing()
        self._transcript.append(f"The person said: {message}")
        try:
            await self.window.show("working")
            await self._conclude(await self.assistant.do(task, briefing=briefing))
        except (InputError, OSError) as error:
            await self.window.show("problem", text=str(error))
        finally:
            await self.window.show("idle")

    def _briefing(self) -> str:
        text = files(__package__).joinpath("briefing.txt").read_text(encoding="utf-8")
        lines = self._transcript
        if len(lines) > _REMEMBERED_LINES:
            lines = [lines[0], "...", *lines[-_REMEMBERED_LINES:]]
        lines = [shorten(" ".join(line.split()), _LONGEST_LINE) for line in lines]
        return "\n".join(["", "", text.strip(), *(lines or ["(nothing)"])])

    async def _conclude(self, result: Result) -> None:
        if result.finished:
            self._transcript.append(f"You said: {result.answer or ''}")
            await self.window.show("agent", text=result.answer or "(no words)")
            return
        self._transcript.append(f"You stopped: {one_line(result.detail)}")
        if result.ending == Ending.NOT_APPROVED:
            await self.window.show("note", text="That was not done. Say what to do instead.")
        else:
            await self.window.show("problem", text=f"Not finished: {result.detail}")

    async def _on_step(self, step: Step) -> None:
        acts = tuple(action for action in step.actions if action.name != "send_msg_to_user")
        if lines := lines_of(replace(step, actions=acts)):
            self._transcript.append(f"You tried: {'; '.join(lines)}")
            await self.window.show(
                "step", lines=lines, thought=one_line(step.thought), failed=bool(step.error)
            )

    async def _ask(self, request: Request) -> bool:
        self._questions += 1
        self._decision = asyncio.get_running_loop().create_future()
        await self.window.show("approval", number=self._questions, **asdict(request))
        allowed = await self._decision
        await self.window.show("decided", text="Allowed" if allowed else "Denied")
        return allowed
