"""The `Model` that calls a provider."""

import asyncio
import contextvars
import logging
import threading
import weakref
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from pytest_webagent.core.checkpoint import halt_episode
from pytest_webagent.core.clock import off_the_clock
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.core.model import Prompt, Reply, Tool
from pytest_webagent.core.spec import Spec
from pytest_webagent.models.access import (
    Access,
    check_url,
    default_api,
    find_access,
    replay_access,
)
from pytest_webagent.models.apis.call import Call
from pytest_webagent.models.image_sizes import largest_size
from pytest_webagent.models.prompt import images_of, messages_of
from pytest_webagent.models.providers import (
    BETWEEN_TOOLS_NAMES,
    TEXT_ONLY_NAMES,
    Api,
    matches,
    split_name,
)
from pytest_webagent.models.settings import read_settings
from pytest_webagent.models.usage import may_have_price

if TYPE_CHECKING:
    from pytest_webagent.models.connection import Connection

_log = logging.getLogger(__name__)

calling_model: contextvars.ContextVar["ProviderModel | None"] = contextvars.ContextVar(
    "webagent_calling_model", default=None
)
"""The model whose request is being sent. None for a request of an agent's own client."""


class ProviderModel:
    """A model that a provider serves. Episodes, event loops and threads can share one."""

    def __init__(
        self,
        spec: Spec,
        *,
        base_url: str | None = None,
        offline: bool = False,
        recorded_api: Callable[[str], Api | None] = lambda _: None,
    ) -> None:
        self._provider, self._model = split_name(spec.name)
        settings = read_settings(spec, self._provider, self._model)
        if url := (settings.base_url or base_url or "").strip():
            check_url(url, f"{spec.name}: the base URL")
        self._settings = replace(settings, base_url=url or None)
        self._offline, self._recorded_api = offline, recorded_api
        self._lock = threading.Lock()
        self._access: Access | None = replay_access(self._provider) if offline else None
        self._loop: _LoopThread | None = None
        self._connection: Connection | None = None
        self._reported: set[str] = set()

        self.name = str(Spec(f"{self._provider.name}/{self._model}", settings.in_name()))
        self.spec = spec
        self.max_tokens = settings.max_tokens
        self.context_length = settings.context_length
        self.prices = settings.prices and replace(settings.prices, model=self._model)
        text_only = matches(TEXT_ONLY_NAMES, self._model)
        self.takes_images = not text_only if settings.images is None else settings.images

    def __repr__(self) -> str:
        return f"<Model {self.name}>"

    @property
    def sdk(self) -> str:
        """The name of the package that makes the model's calls."""
        return self._provider.sdk

    @property
    def unpriced(self) -> bool:
        """Whether it is plain before any call that the cost of one will be unknown."""
        return self.prices is None and not may_have_price(self._provider, self._model)

    def image_size(self, width: int, height: int) -> tuple[int, int]:
        """The size to which a picture must be shrunk, for the provider to leave it as it is."""
        return largest_size(self._model, width, height)

    def check_credentials(self) -> None:
        """Raise an InputError that names what is missing. The provider is not called."""
        self._found_access()

    async def complete(self, prompt: Prompt, *, tools: Sequence[Tool] = ()) -> Reply:
        return await asyncio.wrap_future(self._start(prompt, tools))

    def complete_sync(self, prompt: Prompt, *, tools: Sequence[Tool] = ()) -> Reply:
        reply = self._start(prompt, tools)
        try:
            return reply.result()
        finally:
            reply.cancel()  # After Ctrl-C.

    def close(self) -> None:
        """Cancel calls in flight and close the connections. A later call opens new ones."""
        with self._lock:
            if self._loop:
                self._close_loop()
            self._loop = self._connection = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _found_access(self) -> Access:
        if self._access is None:
            # In an empty context, so that no cassette records a search for credentials.
            self._access = contextvars.Context().run(
                find_access, self.name, self._provider, self._settings
            )
        return self._access

    def _start(self, prompt: Prompt, tools: Sequence[Tool]) -> Future[Reply]:
        """Start a call on the model's own event loop, and return the future of its reply."""
        call = self._call(prompt, tools)
        with self._lock:
            if self._loop is None:
                self._loop = _LoopThread()
                self._close_loop = weakref.finalize(self, self._loop.close)
            return self._loop.submit(self._complete(call, self._loop))

    def _call(self, prompt: Prompt, tools: Sequence[Tool]) -> Call:
        provider, settings, messages = self._provider, self._settings, messages_of(prompt)
        if not self.takes_images and any(map(images_of, messages)):
            raise EpisodeStop(
                Ending.PROVIDER,
                f"{self.name} takes no images, and the agent sent one. Choose another model or "
                "agent, or add the setting images=true if this model does take them.",
                fatal=True,
            )
        older, older_form = provider.older_reasoning
        form = older_form if matches(older, self._model) else provider.reasoning
        if form == "adaptive" and matches(BETWEEN_TOOLS_NAMES, self._model):
            form = "between_tools"
        newer_limit = matches(provider.max_completion_tokens_names, self._model)
        return Call(
            api=self._api(),
            model=self._model,
            messages=messages,
            tools=tuple(tools),
            must_call_tool=bool(tools) and settings.tool_choice == "required",
            temperature=settings.temperature,
            top_p=settings.top_p,
            max_tokens=settings.max_tokens,
            max_tokens_field="max_completion_tokens" if newer_limit else "max_tokens",
            reasoning=settings.reasoning,
            reasoning_form=form,
            cache_marks=matches(provider.cache_mark_names, self._model),
        )

    def _api(self) -> Api:
        """The API of the next call. A replay has no base URL to tell it, so its cassette does."""
        provider, settings = self._provider, self._settings
        unnamed = provider.own_api and settings.api != provider.own_api
        recorded = self._recorded_api(self._model) if unnamed else None
        return recorded or settings.api or default_api(provider, settings)

    async def _complete(self, call: Call, loop: "_LoopThread") -> Reply:
        calling_model.set(self)  # Each call has a context of its own.
        try:
            return await self._reply(call, loop)
        except EpisodeStop as stop:
            # An agent may catch it, and the run must still stop.
            if stop.fatal:
                halt_episode(stop)
            raise

    async def _reply(self, call: Call, loop: "_LoopThread") -> Reply:
        with off_the_clock():  # An SDK takes a second or two to import.
            from pytest_webagent.models.connection import Connection
            from pytest_webagent.models.retries import RetriedCall

            if self._connection is None:
                try:
                    access = self._found_access()
                except InputError as error:
                    raise EpisodeStop(Ending.PROVIDER, str(error), fatal=True) from None
                self._connection = Connection(self._provider, self._settings, access)
                loop.closers.append(self._connection.close)
        return await RetriedCall(
            self.name,
            self._provider,
            self._settings,
            self._connection,
            self._offline,
            self._report,
            call,
        ).reply()

    def _report(self, change: str) -> None:
        """Warn, once per kind of change, that a rejected request was changed and sent again."""
        if change not in self._reported:
            self._reported.add(change)
            _log.warning("%s rejected a request, which was sent again %s", self.name, change)


class _LoopThread:
    """An event loop on a thread of its own.

    A model's callers are on any loop or thread, but its connections can belong to only one.
    """

    def __init__(self) -> None:
        self.closers: list[Callable[[], Awaitable[None]]] = []
        self._loop = asyncio.new_event_loop()
        self._stopping = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="webagent-model", daemon=True)
        contextvars.Context().run(self._thread.start)  # It outlives the episode that starts it.

    def submit(self, work: Coroutine[Any, Any, Reply]) -> Future[Reply]:
        """Start `work` in a copy of the caller's context, which holds its cassette and clock."""
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def close(self) -> None:
        """Cancel what is running, await the closers, and end the thread."""
        self._loop.call_soon_threadsafe(self._stopping.set)
        if threading.current_thread() is not self._thread:  # The collector runs on any thread.
            self._thread.join()

    def _run(self) -> None:
        try:
            self._loop.run_until_complete(self._serve())
        finally:
            self._loop.close()

    async def _serve(self) -> None:
        await self._stopping.wait()
        running = asyncio.all_tasks() - {asyncio.current_task()}
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        for close in self.closers:
            await close()
        await self._loop.shutdown_asyncgens()
