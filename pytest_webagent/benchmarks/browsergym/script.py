"""The worker's side of a BrowserGym task. This script runs in BrowserGym's own Python."""

import base64
import contextlib
import pkgutil
import sys
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import browsergym
import cloudpickle
import gymnasium
from browsergym.core import _get_global_playwright
from browsergym.core.task import AbstractBrowserTask
from playwright.sync_api import Error

_PREFIX = "browsergym/"
_NO_TASKS = ("core", "experiments", "utils")

_task: Any = None
_browser: Any = None
_pages: dict[str, Any] = {}
_saved_task: Path | None = None
"""The file with the pickled task while its teardown is due, so another worker can run it."""


def task_ids(family: str, module: str | None, roots: list[str]) -> list[str]:
    """Import a family of BrowserGym's tasks and the user's module, and list all task ids."""
    # Importing a package registers its tasks. Some download data, so only `family` is imported.
    sys.path[:0] = [root for root in roots if root not in sys.path]
    for package in pkgutil.iter_modules(browsergym.__path__):
        if package.name not in _NO_TASKS and fnmatchcase(package.name, family):
            import_module(f"browsergym.{package.name}")
    if module:
        import_module(module)
    return [name.removeprefix(_PREFIX) for name in gymnasium.registry if name.startswith(_PREFIX)]


def curriculum(level: str) -> list[tuple[str, int]]:
    """List the task ids and seeds of one level of WorkArena."""
    from browsergym.workarena import get_all_tasks_agents

    return [(task.get_task_id(), seed) for task, seed in get_all_tasks_agents(filter=level)]


def check_instance() -> None:
    """Make one request to the ServiceNow instance, to see that it can be used."""
    from browsergym.workarena.api.utils import table_api_call
    from browsergym.workarena.instance import SNowInstance

    table_api_call(SNowInstance(), "sys_user", params={"sysparm_limit": 1})


def create(
    name: str, seed: int, kwargs: dict[str, Any], module: str | None, roots: list[str]
) -> dict[str, Any]:
    """Construct the task, and return the options that it asks of the browser context."""
    global _task
    task_ids(name.partition(".")[0], module, roots)
    made: Any = gymnasium.make(_PREFIX + name, disable_env_checker=True)
    _task = made.unwrapped.task_entrypoint(seed=seed, **kwargs)
    options = {key: getattr(_task, key, None) for key in ("viewport", "locale", "timezone_id")}
    return {key: value for key, value in options.items() if value is not None}


def set_up(cdp_url: str, target: str, saved_task: str) -> list[str | bytes]:
    """Attach to the episode's browser, run the task's setup, and return the goal's parts."""
    global _browser, _saved_task
    _browser = _get_global_playwright().chromium.connect_over_cdp(cdp_url, slow_mo=_task.slow_mo)
    context = _browser.contexts[0]
    context.set_default_timeout(_task.timeout)
    context.on("dialog", lambda _: None)  # With no listener, we would dismiss the agent's.
    page = _page(target)
    _saved_task = Path(saved_task)
    try:
        goal, _ = _task.setup(page=page)
    finally:
        _save_task(_saved_task)
    if isinstance(goal, str) or not goal:
        return [goal or ""]
    return [part["text"] if part["type"] == "text" else _picture(part) for part in goal]


def validate(target: str, chat: list[dict[str, Any]]) -> dict[str, Any]:
    """Run the task's validation on a page and the chat, and return the result as plain data."""
    page = _page(target)
    # An idle client hears nothing, so its idea of the page is stale until the page has answered.
    with contextlib.suppress(Error):
        page.title()
        page.wait_for_load_state("domcontentloaded", timeout=3000)
    reward, done, message, info = _task.validate(page, chat)
    plain = str | int | float | bool
    details = {k: v for k, v in (info or {}).items() if isinstance(v, plain) and isinstance(k, str)}
    return {
        "reward": float(reward),
        "done": bool(done),
        "message": str(message or ""),
        "info": details,
    }


def tear_down() -> None:
    """Tear the task down, and detach from the browser."""
    global _browser
    try:
        close()
    finally:
        browser, _browser = _browser, None
        _pages.clear()
        if browser is not None:
            with contextlib.suppress(Error):
                browser.close()  # Over CDP, this only lets go of it.


def tear_down_saved(saved_task: str, module: str | None, roots: list[str]) -> None:
    """Run the teardown of a task that a dead worker left in a file."""
    global _task, _saved_task
    task_ids("", module, roots)
    _task, _saved_task = cloudpickle.loads(Path(saved_task).read_bytes()), Path(saved_task)
    close()


def close() -> None:
    """Run the task's teardown if it is due. If interrupted, it runs again as the worker ends."""
    global _saved_task
    if _saved_task is None:
        return
    errors = []

    def attempt(stage: Callable[[], object]) -> None:
        try:
            stage()
        except Exception as error:
            errors.append(error)

    for part in getattr(_task, "subtasks", None) or ():  # One must not keep the rest from theirs.
        part.teardown = partial(attempt, part.teardown)
    attempt(_task.teardown)
    attempt(_delete_user)
    _saved_task.unlink(missing_ok=True)
    _saved_task = None
    if errors:
        raise errors[0]


def _delete_user() -> None:
    """Delete the administrator, with a published password, that some WorkArena tasks leave."""
    if user := getattr(_task, "_base_user_sysid", None):
        from browsergym.workarena.api.utils import table_api_call

        instance, query = _task._base_initial_instance, {"sysparm_query": f"sys_id={user}"}
        if table_api_call(instance, "sys_user", params=query)["result"]:
            table_api_call(instance, f"sys_user/{user}", method="DELETE")


def _page(target: str) -> Any:
    """Return this process's Playwright page for a DevTools target id."""
    context = _browser.contexts[0]
    while target not in _pages:
        known = list(_pages.values())
        new = next((page for page in context.pages if page not in known), None)
        new = new or context.wait_for_event("page")
        with contextlib.suppress(Error):  # It has closed meanwhile.
            session = context.new_cdp_session(new)
            _pages[session.send("Target.getTargetInfo")["targetInfo"]["targetId"]] = new
            session.detach()
    return _pages[target]


def _picture(part: dict[str, Any]) -> bytes:
    source = part["image_url"]
    url = source if isinstance(source, str) else source["url"]
    if url.startswith("data:"):
        return base64.b64decode(url.partition(",")[2])
    return bytes(_browser.contexts[0].request.get(url, fail_on_status_code=True).body())


def _save_task(path: Path) -> None:
    """Pickle the task, without its pages and WorkArena's configurations of up to 54 MB."""

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        """Pickles Playwright's objects as None, and a task without its configurations."""

        def reducer_override(self, value: Any) -> Any:
            if type(value).__module__.startswith("playwright."):
                return type(None), ()
            if isinstance(value, AbstractBrowserTask):
                return object.__new__, (type(value),), vars(value) | {"all_configs": None}
            return super().reducer_override(value)

    try:
        with path.open("wb") as file:
            Pickler(file).dump(_task)
    except Exception:  # It holds a lock or a socket, say.
        path.unlink(missing_ok=True)
