"""What an agent is asked to do, and how the result is judged."""

import copy
import os
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, MISSING, dataclass, field, fields
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any, ClassVar, Self
from urllib.parse import urljoin, urlsplit

from pytest_webagent.core import checks, redactor
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode, Limits, Verdict
from pytest_webagent.core.errors import EpisodeStop, InputError, unknown
from pytest_webagent.core.model import Image, Model
from pytest_webagent.core.threads import call_test_code

File = str | os.PathLike[str]
Check = Callable[[Episode], bool | Verdict | Awaitable[bool | Verdict]] | Mapping[str, Any]
Stage = Callable[..., object]
NOWHERE = "http://blank.invalid/"
"""The url of a task that starts in a blank tab, or whose first page is not known beforehand."""


@dataclass(frozen=True)
class Task:
    """A goal and the page to start on. A benchmark subclasses it and overrides its stages."""

    goal: str
    # It can hold credentials, and a subclass makes its own repr.
    url: str = field(default="", repr=False)
    """The start page: an address, or a path on the test's site. With none, no page is opened."""
    _: KW_ONLY
    id: str = ""
    check: Check | None = field(default=None, hash=False)
    """Named checks, or a function of the episode. With none, the test's own asserts decide."""
    passes_at_start: bool = False
    """Whether the named checks are meant to hold on the start page, as in "change nothing"."""
    volatile: Sequence[str] = ()
    """CSS selectors of content that a replay may ignore, because it changes by itself."""
    max_steps: int | None = None
    """The agent's step limit. The default is the `max_steps` setting, or else 30."""
    allowed_hosts: Sequence[str] | None = None
    """The only hosts that may be reached. One with no port matches any port."""
    files: Sequence[File] = ()
    """The only files that the agent may upload."""
    goal_images: Sequence[File | bytes] = field(default=(), repr=False)
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    """Secret values by name. The agent types `{{name}}`, and never sees the value."""
    setup: Stage | None = None
    """A function to run before the page opens. An async one may take the Playwright page."""
    teardown: Stage | None = None
    """A function to run after grading, however the episode ended."""
    seed: int | None = None
    # The browser context.
    storage_state: File | Mapping[str, Any] | None = field(default=None, repr=False, hash=False)
    headers: Mapping[str, str] | None = field(default=None, repr=False, hash=False)
    """Extra HTTP headers, sent only to the start page's origin and to `allowed_hosts`."""
    viewport: tuple[int, int] | Mapping[str, int] | None = field(default=None, hash=False)
    locale: str | None = None
    timezone: str | None = None
    clock: datetime | str | None = None
    """The time at which the page's clock starts. The clock moves only with the agent's actions."""
    context_args: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)
    """Any other options of Playwright's `new_context`."""

    default_limits: ClassVar[Limits] = Limits()
    virtual_clock: ClassVar[bool] = False
    poll_seconds: ClassVar[float] = 0
    """How many seconds `poll` may take beyond the time that a page has to respond."""
    uses_memory: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not isinstance(self.goal, str):
            raise InputError(f"goal must be a text, not {self.goal!r}")
        if self.url is None:
            object.__setattr__(self, "url", "")
        if self.url != "" and not (is_address(self.url) or is_relative(self.url)):
            raise InputError(
                "url must be an address that starts with http:// or https://, or a path that "
                f"starts with /, not {redactor().redacted(self.url)!r}"
            )
        if self.max_steps is not None and (type(self.max_steps) is not int or self.max_steps < 1):
            raise InputError(f"max_steps must be 1 or more, not {self.max_steps!r}")
        if not isinstance(self.passes_at_start, bool):
            raise InputError(f"passes_at_start must be True or False, not {self.passes_at_start!r}")
        if isinstance(self.check, Mapping):
            checks.validate(self.check)
        elif self.check is not None and not callable(self.check):
            raise InputError("check must be a dict of checks, or a function that takes the episode")
        for name in ("files", "allowed_hosts", "goal_images", "volatile"):
            if isinstance(one := getattr(self, name), str | bytes | os.PathLike):
                object.__setattr__(self, name, (one,))
        if not isinstance(self.volatile, Sequence) or not all(
            isinstance(selector, str) and selector.strip() for selector in self.volatile
        ):
            raise InputError(f"volatile must be a list of CSS selectors, not {self.volatile!r}")
        for file in (*self.files, *self.goal_images):
            if not isinstance(file, bytes) and not Path(file).is_file():
                raise InputError(f"{os.fspath(file)!r} is not a file")
        for name, value in self.secrets.items():
            if not isinstance(value, str) or not value.strip():
                raise InputError(f"the secret {name!r} has no value")
            if not re.fullmatch(r"[\w.-]+", str(name)):
                raise InputError(f"a secret's name is one word, such as password, not {name!r}")
        if (
            isinstance(self.storage_state, str | os.PathLike)
            and not Path(self.storage_state).is_file()
        ):
            raise InputError(f"storage_state: {os.fspath(self.storage_state)!r} is not a file")
        if not all(isinstance(value, str) for value in (self.headers or {}).values()):
            raise InputError("headers: each value must be a text")
        _ = _zone(self.timezone), self.start_time, self.context_options

    def __repr__(self) -> str:
        """Show the task's fields with its secrets masked."""
        shown = {f.name: getattr(self, f.name) for f in fields(self) if f.repr}
        shown = {"goal": self.goal, "url": self.url, **shown}
        try:
            hide = redactor().mask_of(self).hide
        except Exception:  # pytest shows a task that its own validation has refused.
            return f"{type(self).__qualname__}(...)"
        if not is_address(self.url):
            shown["url"] = redactor().redacted(self.url)
        return hide(
            f"{type(self).__qualname__}({', '.join(f'{k}={v!r}' for k, v in shown.items())})"
        )

    @property
    def start_time(self) -> datetime | None:
        """The `clock` as a datetime. A time with no offset is in the task's time zone."""
        if self.clock is None:
            return None
        try:
            time = datetime.fromisoformat(str(self.clock))
        except ValueError:
            raise InputError(f"clock must be like 2025-01-31T09:00, not {self.clock!r}") from None
        return time.replace(tzinfo=time.tzinfo or _zone(self.timezone))

    @property
    def context_options(self) -> dict[str, Any]:
        """The options that the task needs from Playwright's `new_context`."""
        size = self.viewport
        if size is not None and not isinstance(size, Mapping):
            if not isinstance(size, tuple | list) or len(size) != 2:
                raise InputError(f"viewport must be (width, height), not {size!r}")
            size = {"width": size[0], "height": size[1]}
        named = {
            "storage_state": self.storage_state,
            "extra_http_headers": self.headers,
            "viewport": size,
            "locale": self.locale,
            "timezone_id": self.timezone,
        }
        return {**self.context_args, **{k: v for k, v in named.items() if v is not None}}

    @property
    def site_aliases(self) -> Mapping[str, str]:
        """For each real address of a site, the one that the agent is shown."""
        return {}

    @property
    def loads_from_any_host(self) -> bool:
        """Whether pages, which must be on `allowed_hosts`, may load resources from anywhere."""
        return False

    @property
    def header_hosts(self) -> Sequence[str]:
        """The hosts that get `headers`, besides the start page's origin."""
        return self.allowed_hosts or ()

    def on_instance(self, index: int) -> Self:
        """Return this task as it runs on another copy of its benchmark's sites."""
        return self

    async def open(self, page: Any) -> str:
        """Bring a Playwright page to the start of the task, and return the goal."""
        if is_open_already(self):
            return self.goal
        response = await page.goto(self.url, wait_until="commit")
        if response and response.status >= 400 and response.status not in checks.SIGN_IN_STATUSES:
            raise EpisodeStop(Ending.SITE, f"{self.url} answered with status {response.status}")
        return self.goal

    async def images(self, page: Any) -> Sequence[Image]:
        """Return the pictures that are part of the goal. Called after `open`."""
        return [
            Image(i if isinstance(i, bytes) else Path(i).read_bytes()) for i in self.goal_images
        ]

    async def poll(self, page: Any) -> Ending | None:
        """Return an ending if the task has ended by itself. Called after each action."""
        return None

    async def grade(self, page: Any, episode: Episode, judge: Model | None) -> Verdict | None:
        """Return the verdict on a finished episode, or None if the task has no check.

        `judge` is the model that the `judge_model` setting names.
        """
        if self.check is None:
            return None
        if isinstance(self.check, Mapping):
            mask = redactor().mask_of(self)
            evidence = checks.Evidence(page, episode, judge, self.url, mask)
            return await checks.apply(self.check, evidence)
        try:
            result = await call_test_code(self.check, episode)
        except AssertionError as error:
            return Verdict(False, str(error) or "an assert in the check failed")
        if isinstance(result, bool):
            return Verdict(result, "" if result else "the check returned False")
        if not isinstance(result, Verdict):
            raise TypeError(f"the check returned {result!r}, not True, False or a Verdict")
        return result


# A subclass may add fields with no default, which dataclasses refuse after a field that has one.
Task.__dataclass_fields__["url"].default = MISSING


def on_site(task: Task, site_url: str) -> Task:
    """Return the task with its relative `url` resolved against the address of a site."""
    site = urlsplit(site_url)
    folder = site._replace(path=f"{site.path.rstrip('/')}/").geturl()
    return _with(task, url=urljoin(folder, task.url))


def already_at(task: Task, url: str) -> Task:
    """Return a task with no `url` as one whose start page is `url`, and is not opened again."""
    return _with(task, url=url if is_address(url) else NOWHERE, _is_open=True)


def with_answer_read(task: Task) -> Task:
    """Return the task as one whose test is known to read the agent's answer."""
    return _with(task, _answer_is_read=True)


def answer_is_read(task: Task) -> bool:
    """Whether the test asked for the agent's answer, with `returns=`, before the episode began."""
    return "_answer_is_read" in vars(task)


def is_open_already(task: Task) -> bool:
    """Whether the agent carries on from where the page is, so that no start page is opened."""
    return not task.url or "_is_open" in vars(task)


def _with(task: Task, **values: object) -> Task:
    """A copy of a task with other attributes. A subclass's constructor is not called."""
    task = copy.copy(task)
    vars(task).update(values)
    return task


def is_relative(url: object) -> bool:
    """Whether a value is a URL relative to a site: it starts with `/`, `./`, `../`, `?` or `#`."""
    return isinstance(url, str) and bool(re.match(r"/(?![/\\\s])|\.\.?/|[?#]", url))


def is_address(url: object) -> bool:
    """Whether a value is an http or https URL with a host."""
    try:
        parts = urlsplit(url if isinstance(url, str) else "")
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _zone(name: str | None) -> tzinfo:
    """Return the time zone of a name (UTC for None), or raise InputError for an unknown one."""
    if name is None or name == "UTC":
        return UTC
    from zoneinfo import ZoneInfo, available_timezones  # Slow to import, and seldom needed.

    try:
        return ZoneInfo(str(name))
    except (KeyError, ValueError, OSError):
        if known := available_timezones():
            raise InputError(unknown("timezone", str(name), known)) from None
        raise InputError("timezone needs the list of time zones: pip install tzdata") from None


def has_own_grader(task: Task) -> bool:
    """Whether a subclass grades the task. If that gives no verdict, the answer is hidden."""
    return type(task).grade is not Task.grade
