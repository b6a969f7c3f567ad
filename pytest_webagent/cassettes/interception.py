"""Put the patches on while an episode needs them, and take them off afterwards.

The patches send each HTTP client's requests to `vcr_stubs`, and pass an agent's route on to the
threads and processes that it starts. No client is imported here: one that is loaded later is
patched as it loads.
"""

import asyncio
import functools
import inspect
import logging
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from pytest_webagent.cassettes import processes, vcr_stubs
from pytest_webagent.cassettes.routing import (
    Recorder,
    Route,
    current,
    following,
    running,
    unrecorded,
)


@contextmanager
def intercepting(recorder: Recorder) -> Iterator[None]:
    """Send the recorder the model calls that code with no route makes during this block."""
    with _patches.held(), running(recorder):
        _patches.install()
        yield


@contextmanager
def routed_to(recorder: Recorder, *, model_calls_only: bool = False) -> Iterator[None]:
    """Send the recorder the requests of this block, and of the tasks and threads that it starts."""
    before = _tasks()
    with intercepting(recorder), following(Route(recorder, model_calls_only)):
        try:
            yield
        finally:
            for task in _tasks() - before:
                _hold_until_done(task)


class _Patches:
    """The patches, which are on while anything holds them. It is also the import hook.

    Code that an episode has left running holds them too, so that its calls are stopped and do not
    go live.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._holders = 0
        self._originals: dict[Any, tuple[Any, str, Any]] = {}
        """What each of our methods has replaced."""

    def held(self) -> ExitStack:
        """Keep the patches on until the result is closed."""
        with self._lock:
            self._holders += 1
        hold = ExitStack()
        hold.callback(self._release)
        return hold

    def install(self) -> None:
        """Put on each patch that is off, also one that a mocking library has undone."""
        with self._lock:
            if self not in sys.meta_path:
                sys.meta_path.insert(0, self)
            for name in vcr_stubs.LOGGERS:
                logging.getLogger(name).addFilter(_drop)
            self._wrap(threading.Thread, "start", _start)
            self._wrap(ThreadPoolExecutor, "submit", _submit)
            for each in processes.WRAPPERS:
                self._wrap(*each)
        for name in vcr_stubs.CLIENTS:
            if sys.modules.get(name) is not None:
                __import__(name)  # Waits, if another thread is still loading it.
                self._patch_client(sys.modules[name])

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Find a client as the other finders would, with a loader that also patches it."""
        for finder in sys.meta_path.copy() if name in vcr_stubs.CLIENTS else ():
            usable = finder is not self and hasattr(finder, "find_spec")
            if usable and (spec := finder.find_spec(name, path, target)):
                if spec.loader is not None:
                    spec.loader = _Loader(spec, self._patch_client)  # type: ignore[assignment]
                return spec
        return None

    def _patch_client(self, module: ModuleType) -> None:
        with self._lock:
            for each in vcr_stubs.wrappers_for(module) if self._holders else ():
                self._wrap(*each)

    def _wrap(self, owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
        """Make a method call `wrapper(original, self, ...)`, unless it does so already."""
        if vars(owner)[name] in self._originals:
            return
        original = getattr(owner, name)

        def plain(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            return await wrapper(original, *args, **kwargs)

        method = awaited if inspect.iscoroutinefunction(wrapper) else plain
        self._originals[method] = owner, name, vars(owner)[name]
        setattr(owner, name, functools.update_wrapper(method, original))

    def _release(self) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders:
                return
            # A method that somebody has patched over stays. It passes every request straight on.
            for method, (owner, name, original) in reversed(self._originals.copy().items()):
                if vars(owner)[name] is method:
                    setattr(owner, name, original)
                    del self._originals[method]
            for name in vcr_stubs.LOGGERS:
                logging.getLogger(name).removeFilter(_drop)
            # Removing from the list in place would make a running import skip a finder.
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]


_patches = _Patches()


class _Loader:
    """A module's own loader, followed by a function that gets the loaded module."""

    def __init__(self, spec: ModuleSpec, then: Callable[[ModuleType], None]) -> None:
        self._spec, self._then = spec, then
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        self._then(module)


def _start(start: Callable[..., None], thread: threading.Thread) -> None:
    """Start a thread that follows its starter's route, and holds the patches while it runs."""
    if (recorder := current()) is None:
        return start(thread)
    run, hold = thread.run, _patches.held()

    def run_routed() -> None:
        with hold, following(Route(recorder, from_thread_start=True)):
            run()

    vars(thread)["run"] = run_routed
    try:
        return start(thread)
    except RuntimeError:
        hold.close()
        raise


def _submit(submit: Callable[..., Any], pool: Any, job: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Submit a job that follows its submitter's route, and holds the patches until it is done."""
    if (recorder := current()) is None:
        return submit(pool, job, *args, **kwargs)
    # The job belongs to the episode. A thread that the pool starts for it will serve others too.
    with unrecorded():
        future = submit(pool, following(Route(recorder))(job), *args, **kwargs)
    _hold_until_done(future)
    return future


def _hold_until_done(future: Future[Any] | asyncio.Future[Any]) -> None:
    hold = _patches.held()
    future.add_done_callback(lambda _: hold.close())


def _tasks() -> set[asyncio.Task[Any]]:
    """The unfinished tasks of this thread's event loop."""
    try:
        return asyncio.all_tasks()
    except RuntimeError:
        return set()


def _drop(record: logging.LogRecord) -> bool:
    return False
