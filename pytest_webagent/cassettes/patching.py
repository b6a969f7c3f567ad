"""Wrap a library's methods, whether it is imported already or only later."""

import functools
import inspect
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_lock = threading.RLock()


def patch(owner: type, name: str, wrapper: Callable[..., Any]) -> None:
    """Make a method call `wrapper(original, self, ...)`, unless it does so already."""
    with _lock:
        original = getattr(owner, name)
        if getattr(original, "_webagent_patch", False) is True:
            return

        def plain(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            return await wrapper(original, *args, **kwargs)

        method = awaited if inspect.iscoroutinefunction(wrapper) else plain
        functools.update_wrapper(method, original)
        vars(method)["_webagent_patch"] = True
        setattr(owner, name, method)


class ImportWatch:
    """Runs a function on each of some modules as soon as it is loaded, and imports none itself."""

    def __init__(self, hooks: Mapping[str, Callable[[Any], None]]) -> None:
        self._hooks = hooks

    def install(self) -> None:
        """Cheap to repeat, which puts back a patch that a mocking library has undone."""
        with _lock:
            if self not in sys.meta_path:
                sys.meta_path.insert(0, self)
        for name, hook in self._hooks.items():
            if sys.modules.get(name) is not None:
                __import__(name)  # Waits, if another thread is still loading it.
                hook(sys.modules[name])

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._hooks:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if spec.loader is not None:
                    spec.loader = _Loader(spec, self._hooks[name])  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    def __init__(self, spec: ModuleSpec, hook: Callable[[Any], None]) -> None:
        self._spec, self._hook = spec, hook
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        self._hook(module)
