"""Loopback stand-ins for the sites of the WebArena family.

They have the real sites' login forms, private pages, REST calls and reset protocol, and little else.

    with Arena() as arena:
        monkeypatch.setenv("WA_GITLAB", arena["gitlab"].address)   # or arena.variables("WA_")
        arena["gitlab"].private("/dashboard/todos", "<h1>To-Do List</h1>")
"""

# ruff: noqa: E501
import contextlib
import json
import os
from itertools import count
from urllib.parse import parse_qsl

import pytest

from pytest_webagent.browser.pages.launch import fresh_page
from pytest_webagent.core import model
from pytest_webagent.runner.episode import run_episode
from pytest_webagent.runner.plan import Plan
from tests.support.browsing import scripted
from tests.support.shared import SHARED
from tests.support.site import Reply, Site

TASK_FILES = {
    "webarena": SHARED / "webarena/test.raw.json",
    "visualwebarena": SHARED / "visualwebarena/test_raw.json",
    "webarena-verified": SHARED / "webarena_verified/webarena-verified.json",
    "timewarp": SHARED / "timewarp/test.raw.json",
}
needs_data = pytest.mark.skipif(not SHARED.is_dir(), reason="the task files are not here")
# Both come from libraries of WebArena-Verified's evaluator, the second when one is first compiled.
quiet_evaluator = pytest.mark.filterwarnings(
    "ignore:Transitional processing", "ignore:.*invalid escape sequence::.*geocoder"
)

# The form's path, user, password, the user box's label, the button, and a private page.
# fmt: off
_LOGINS = {
    "classifieds": ("/index.php", "blake.sullivan@gmail.com", "Password.123", "E-mail", "Log in", "/items"),
    "gitlab": ("/users/sign_in", "byteblaze", "hello1234", "Username or email", "Sign in", "/-/profile"),
    "reddit": ("/login", "MarvelsGrantMan136", "test1234", "Username", "Log in", "/user/MarvelsGrantMan136/account"),
    "shopping": ("/customer/account/login/", "emma.lopez@gmail.com", "Password.123", "Email", "Sign In", "/wishlist/"),
    "shopping_admin": ("/admin", "admin", "admin1234", "Username", "Sign in", "/admin/dashboard"),
}
# fmt: on
_OPEN = ("homepage", "map", "wikipedia", "wiki", "news", "webshop")
RESET_TOKEN = "let-me-reset"


def as_json(value):
    return Reply(json.dumps(value), content_type="application/json")


def redirect(to, **headers):
    return Reply(status=302, headers={"Location": to, **headers})


def form_of(request):
    return dict(parse_qsl(request.body.decode()))


class StandIn(Site):
    def __init__(self, name, events):
        super().__init__()
        self.name, self.events = name, events
        self.address = self.origin + ("/admin" if name == "shopping_admin" else "")
        self.sessions, self.state, self._numbers = set(), {}, count()
        self.page("/", f"<title>{name}</title><h1>{name}</h1>")
        if name in _LOGINS:
            self._form, self.user, self.password, self._label, self._button, own = _LOGINS[name]
            self.page(self._form, self._classifieds if name == "classifieds" else self._log_in)
            self.private(own, "<h1>Dashboard</h1><button>Delete</button>")

    def private(self, path, content):
        """A page for the logged-in user alone."""

        def guarded(request):
            if not self.knows(request):
                return redirect(f"{self._form}?page=login")
            return content(request) if callable(content) else content

        return self.page(path, guarded)

    def knows(self, request):
        return bool(self.sessions.intersection(request.headers.get("Cookie", "").split("; ")))

    def _log_in(self, request):
        if self.knows(request):
            return redirect("/admin/dashboard" if self.name == "shopping_admin" else "/")
        if form_of(request) == {"user": self.user, "password": self.password}:
            self.events.append(f"login {self.name}")
            self.sessions.add(cookie := f"{self.name}=session-secret-{next(self._numbers)}")
            return redirect(self._form, **{"Set-Cookie": f"{cookie}; Path=/"})
        return f"""<form action="/newsletter"><label>Email <input></label></form>
            <form method="post"><label for="email">{self._label}</label><input id="email" name="user">
            <label for="password">Password</label><input id="password" name="password" type="password">
            <label><input type="checkbox"> Show Password</label><button>{self._button}</button></form>"""

    def _classifieds(self, request):
        page = request.query.get("page", "login")
        if page == "login":
            return self._log_in(request)
        if page == "reset":
            if form_of(request) != {"token": RESET_TOKEN}:
                return Reply(status=403)
            self.events.append("reset classifieds")
            return "done"
        if not self.knows(request):
            return redirect("/index.php?page=login")
        return "<h1>My listings</h1>" if page == "user" else self.state.get(page, "<h1>Ads</h1>")


class Arena(contextlib.ExitStack):
    def __enter__(self):
        self.events = []
        self.sites = {n: self.enter_context(StandIn(n, self.events)) for n in (*_LOGINS, *_OPEN)}
        self.control = self.enter_context(Site())
        self.control.page("/reset", self._reset)
        self.control.page("/status", self._status)
        self._polls = 0
        self.reviews, self.order = [], 190
        shop = self["shopping"]
        shop.page("/rest/default/V1/integration/admin/token", self._token)
        shop.page(
            "/rest/V1/orders", self._api(lambda: {"items": [{"increment_id": f"{self.order:09}"}]})
        )
        shop.page("/rest/V1/products/B01/reviews", self._api(lambda: self.reviews))
        return self

    def __getitem__(self, name):
        return self.sites[name]

    def variables(self, prefix):
        values = {name.upper(): site.address for name, site in self.sites.items()}
        values |= {"FULL_RESET": self.control.origin, "CLASSIFIEDS_RESET_TOKEN": RESET_TOKEN}
        return {prefix + name: value for name, value in values.items()}

    def _reset(self, _):
        self.events.append("reset")
        self._polls = 0
        return "started"

    def _status(self, _):
        """The second poll finds the sites as new."""
        self._polls += 1
        if self._polls == 2:
            for site in self.sites.values():
                site.sessions.clear()
                site.state.clear()
        return "Ready for duty!" if self._polls >= 2 else "Reset ongoing"

    def _token(self, request):
        right = json.loads(request.body) == {"username": "admin", "password": "admin1234"}
        return as_json("t0ken") if right else Reply(status=401)

    def _api(self, value):
        def answer(request):
            sent = request.headers["X-Backend-Authorization"] or request.headers["Authorization"]
            return as_json(value()) if sent == "Bearer t0ken" else Reply(status=401)

        return answer


@pytest.fixture
def cache(monkeypatch, tmp_path):
    """An empty data cache, and none of the variables of whoever runs the tests."""
    names = {name.upper() for name in (*_LOGINS, *_OPEN)} | {"FULL_RESET", "PW_EXTRA_HEADERS"}
    for name in list(os.environ):
        if name in names or name.startswith(("WA_", "VWA_", "TW_", "CLASSIFIEDS_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PYTEST_WEBAGENT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def arena(cache, monkeypatch):
    """Running, and named by every benchmark's variables."""
    with Arena() as arena:
        for prefix in ("WA_", "VWA_", "TW_"):
            for name, value in arena.variables(prefix).items():
                monkeypatch.setenv(name, value)
        yield arena


@pytest.fixture
def play(chromium):
    """Run one episode in this process."""

    async def play(task, steps=(), judge=None):
        limits = task.default_limits
        plan = Plan(
            task=task,
            make_agent=scripted(steps),
            agent_is_async=True,
            limits=limits,
            judge=judge,
            screenshots=False,
        )
        return await run_episode(plan, fresh_page(chromium, plan.context_options))

    return play


class Scripted:
    """A judge that gives these replies in turn."""

    name = "scripted"

    def __init__(self, *replies):
        self.replies, self.prompts = list(replies), []

    async def complete(self, prompt):
        self.prompts.append(prompt)
        return model.Reply(self.replies.pop(0))


def own_task(benchmark_type, folder, settings=None, **fields):
    """A task from a user's own file."""
    config = {"task_id": 1, "intent": "Do it", "start_url": "__SHOPPING__"} | fields
    config.setdefault(
        "eval", {"eval_types": ["string_match"], "reference_answers": {"exact_match": "done"}}
    )
    (path := folder / "own.json").write_text(json.dumps([config]))
    return benchmark_type(str(path), **settings or {}).tasks(["1"], None)[0]
