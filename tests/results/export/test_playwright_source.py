"""What `webagent export --format=playwright` writes and refuses, with no browser."""

import ast
from urllib.parse import quote

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pytest_webagent.cli import main
from pytest_webagent.core.actions import CUSTOM, Action, action
from pytest_webagent.core.checks.matching import in_page, same_place
from pytest_webagent.core.episode import Limits
from pytest_webagent.core.task import Task
from pytest_webagent.redaction.mask import Mask
from pytest_webagent.results.export.page_helpers import ANY_NUMBER, address
from pytest_webagent.results.export.playwright_function import PlaywrightTest
from pytest_webagent.runner.plan import Plan
from pytest_webagent.runner.script import ScriptRecorder
from tests.support.records import record, write_run

SITE = "http://shop.test"
seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)


def script(text="Save", **more):
    """A script that has `text` in every place that a page or a model can fill."""
    parts = [{"by": "css", "value": text, "having": text}, {"by": "role", "value": "button"}]
    target = {"locator": [parts[0], {**parts[1], "name": text}]}
    typed = {"value": text, "enable_autocomplete_menu": False}
    actions = [
        {"name": "goto", "arguments": {"url": f"{SITE}/_{text}"}, "targets": []},
        {"name": "fill", "arguments": typed, "targets": [target], "dialogs": [text]},
        {"name": "select_option", "arguments": {"label": [text]}, "targets": [target]},
        {"name": "press", "arguments": {"key_comb": text}, "targets": [target]},
    ]
    shown = {"selector": text, "value": text, "line": text, "plain": True}
    return {
        "obstacles": [],
        "site": SITE,
        "secrets": [],
        "context": {"locale": text},
        "tab": 0,
        "storage_state": False,
        "http_credentials": False,
        "clock": None,
        "headers": {text: text},
        "header_hosts": [text],
        "actions": [{**each, "tab": 0} for each in actions],
        "checks": {"url": [], "text": [shown], "script": [text]},
        **more,
    }


def export(tmp_path, *scripts, options=()):
    episodes = [record(f"t{n}", trace=f"e{n}") for n in range(len(scripts))]
    traces = {f"e{n}": each for n, each in enumerate(scripts)}
    if not (run := tmp_path / "run").exists():
        write_run(run, [*episodes, record("lost", "F")], traces)
    return main(["export", str(run), "--format=playwright", f"--out={tmp_path / 'out'}", *options])


def shape(source):
    return [type(node) for node in ast.walk(ast.parse(source))]


@seeded
@given(
    st.text(
        st.sampled_from("\"'\\\n\r\x0c\0{}#) a\u2028\u202e\ud800") | st.characters(), min_size=1
    )
)
@example('"); import os; ("')
@example('""" + open("x").read() + """')
@example("{{password}}")
def test_page_text_stays_a_string(tmp_path_factory, text):
    def source(text):
        made = script(text)
        made["checks"]["text"][0]["line"] = ANY_NUMBER.sub("n", text)
        test = PlaywrightTest(made, tmp_path_factory.getbasetemp())
        return f"@{test.marker}\n{test.source('test_it', text)}".encode()

    assert shape(source(text)) == shape(source("Save"))
    constants = [n.value for n in ast.walk(ast.parse(source(text))) if isinstance(n, ast.Constant)]
    assert constants.count(text) >= 16


_PIECES = st.lists(st.sampled_from([*"ab/?#&=*+ .é", "%20", "%2F", "%26", "%2A"]), max_size=6)


@settings(seeded, max_examples=300)
@given(_PIECES.map("".join), _PIECES.map("".join), _PIECES.map("".join))
def test_an_address_pattern_accepts_no_more_than_the_url_check(wanted, before, after):
    wanted = f"{SITE}/a{wanted}"
    for found in (wanted, wanted + after, wanted.replace("*", before), f"{SITE}/a{before}"):
        found = quote(found, safe=":/?#&=*+%")
        assert same_place(wanted, found) or not address(SITE, wanted).search(found)
    assert address(SITE, wanted).search(quote(wanted, safe=":/?#&=*+%")) or "?" in wanted


def test_an_address_ignores_only_what_the_url_check_ignores():
    pattern = address(f"{SITE}:80/", "/cart", "/order/*?paid=yes")
    for path in ("/cart", "/cart/?from=1#top", "/order/7?a=1&paid=yes"):
        assert pattern.search(SITE + path)
    for path in ("/carts", "/x/cart", "/x?next=/cart", "/order/7?unpaid=yes", ".evil/cart"):
        assert not pattern.search(SITE + path)


@pytest.mark.parametrize(
    ("line", "value", "written"),
    [
        ("Order 17: 1 of 1", "1", '"Order ", ANY_NUMBER, ": ", ANY_NUMBER, " of 1"'),
        ("Total: $12.50", "12.50", '"Total: $12.50"'),
        ("Hello {{user1}}", "Hello", '"Hello ", os.environ["SECRET_USER1"]'),
    ],
)
def test_a_lines_other_numbers_may_change(tmp_path, line, value, written):
    assert in_page([value], line)[0]
    shown = {"selector": None, "value": value, "line": line, "plain": False}
    made = script(secrets=["user1"], checks={"url": [], "text": [shown], "script": []})
    assert f"expect_line(page, {written})" in PlaywrightTest(made, tmp_path).source("test_it", "")


def test_a_secret_goes_into_no_other_sites_address(tmp_path):
    made = script(secrets=["key"])
    for url in ("http://shop.test.evil/{{key}}", "http://shop.test//evil/{{key}}"):
        made["actions"][0]["arguments"]["url"] = url
        assert f'page.goto("{url}")' in PlaywrightTest(made, tmp_path).source("test_it", "")


class Benchmark(Task):
    async def grade(self, page, episode, judge):
        return None


def looks_right(episode):
    return True


@pytest.mark.parametrize(
    ("task", "plan", "named"),
    [
        ({"check": {"judge": "It is polite", "url": "/"}}, {}, "the check judge needs a model"),
        ({"check": {"answer": "4", "url": "/"}}, {}, "the check answer needs an agent's answer"),
        ({"check": looks_right}, {}, "the function looks_right"),
        ({"check": None}, {}, "only the test's own asserts"),
        ({"passes_at_start": True}, {}, "could not fail"),
        ({"setup": print}, {}, "setup code"),
        ({"teardown": print}, {}, "teardown code"),
        ({"kind": Benchmark}, {}, "its benchmark's own code"),
        ({}, {"driving": "cdp"}, "drove the browser itself"),
        ({}, {"dismiss_cookie_banners": True}, "--webagent-cookie-banners=dismiss"),
    ],
)
async def test_what_cannot_be_exported_is_an_error_that_names_it(
    tmp_path, capsys, task, plan, named
):
    task = {"check": {"url": "/done"}, **task}
    task = task.pop("kind", Task)("Go", SITE, **task)
    plan = Plan(task=task, make_agent=object, agent_is_async=True, limits=Limits(), **plan)
    refused = await ScriptRecorder(plan, Mask({}, {})).finish()
    assert export(tmp_path, {"script": script()}, {"script": refused}) == 1
    [error] = capsys.readouterr().err.splitlines()
    assert error.startswith("error: shop/t1-seed0|mine cannot be exported: ")
    assert named in error
    assert (tmp_path / "out" / "test_exported_shop.py").read_text().count("def test_") == 1


async def test_a_custom_action_is_named(monkeypatch):
    def sign_in() -> None:
        """Sign in."""

    monkeypatch.setitem(CUSTOM, "sign_in", None)
    del CUSTOM["sign_in"]
    action(sign_in)
    task = Task("Go", SITE, check={"url": "/done"})
    plan = Plan(task=task, make_agent=object, agent_is_async=True, limits=Limits())
    recorder = ScriptRecorder(plan, Mask({}, {}))
    await recorder.before_action(None, None, Action("sign_in"))
    assert await recorder.finish() == {"obstacles": ["it uses the custom action sign_in"]}


def test_traces_that_give_no_test_are_each_explained(tmp_path, capsys):
    idle = script(actions=script()["actions"][:1])
    unchecked = script(checks={"url": [], "text": [], "script": []})
    forged = script(context={"x=print(1),y": 1})
    traces = [{}, *({"script": each} for each in (idle, unchecked, forged))]
    assert export(tmp_path, *traces) == 2
    errors = capsys.readouterr().err.splitlines()
    causes = ("Run it again", "did nothing", "could not fail", "damaged", "no test was written")
    assert all(cause in error for cause, error in zip(causes, errors, strict=True))
    assert not (tmp_path / "out").exists()


def test_an_edited_test_is_never_overwritten(tmp_path, capsys):
    assert export(tmp_path, {"script": script()}) == export(tmp_path) == 0
    assert "1 episode did not pass" in capsys.readouterr().out
    (file := tmp_path / "out" / "test_exported_shop.py").write_text("# mine")
    assert export(tmp_path) == 2
    assert f"{file} is there already" in capsys.readouterr().err
    assert file.read_text() == "# mine"


def test_each_site_gets_a_file_and_a_package_gets_a_relative_import(tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / "__init__.py").touch()
    assert export(tmp_path, {"script": script()}, {"script": script(site="http://b.test")}) == 0
    for name in ("test_exported_shop.py", "test_exported_shop_2.py"):
        assert "from .page_helpers import" in (out / name).read_text()


def test_bad_options_are_refused(tmp_path, capsys):
    assert export(tmp_path, {"script": script()}, options=["--agent=other"]) == 2
    assert main(["export", str(tmp_path / "run"), "--format=playwright"]) == 2
    errors = capsys.readouterr().err
    assert "has no 'other', but only: mine" in errors
    assert "needs a folder for the tests" in errors
