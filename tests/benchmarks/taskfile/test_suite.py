import pytest

from pytest_webagent.benchmarks.taskfile.suite import TaskSuite
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.task import on_site


@pytest.fixture
def load(tmp_path):
    def load(line, head=""):
        text = f"{head or 'version: 1'}\ntasks:\n- id: a\n  goal: g\n  {line}\n"
        (path := tmp_path / "a.webagent.yaml").write_text(text)
        return TaskSuite(str(path))

    return load


@pytest.mark.parametrize(
    ("base", "url", "start"),
    [
        ("", "", "http://site:1/app/"),
        ("", "cart?a=1", "http://site:1/app/cart?a=1"),
        ("", "/cart", "http://site:1/cart"),
        ("", "../cart", "http://site:1/cart"),
        ("", "http://other/", "http://other/"),
        ("/admin", "", "http://site:1/admin"),
        ("/admin", "users", "http://site:1/admin/users"),
        ("http://own", "/cart", "http://own/cart"),
    ],
)
def test_a_url_is_resolved_against_the_file_and_then_the_site(load, base, url, start):
    task = load(f"url: {url}", base and f"base_url: {base}").named["a"]
    assert on_site(task, "http://site:1/app").url == start


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("slow", ("slow", [], {})),
        ("[{slow: }]", ("slow", [], {})),
        ("{timeout: 0.15E+01}", ("timeout", [1.5], {})),
        ("{issue: [7, '007', x]}", ("issue", [7, "007", "x"], {})),
        ("{webagent_after: 7}", ("webagent_after", ["7"], {})),
        (
            "{django_db: {transaction: False, databases: [default]}}",
            ("django_db", [], {"transaction": False, "databases": ["default"]}),
        ),
        ("{xfail: 1 / 0}", ("xfail", [], {"reason": "1 / 0"})),
        (
            "{skipif: {condition: '${NOT_SET:-no}', reason: 404}}",
            ("skipif", [], {"condition": False, "reason": "404"}),
        ),
    ],
)
def test_a_mark_gets_its_arguments(load, written, read):
    [mark] = load(f"marks: {written}").tests["a"].marks
    assert (mark.name, mark.args, mark.kwargs, mark.line) == (*read, 5)


def test_fixtures_and_marks_add_to_the_defaults_unless_null(load):
    head = "defaults: {fixtures: [db, user], marks: slow}"
    test = load("fixtures: [cart, item]\n  marks: smoke", head).tests["a"]
    assert list(test.fixtures.items()) == [("db", 1), ("user", 1), ("cart", 5), ("item", 5)]
    assert [mark.name for mark in test.marks] == ["smoke", "slow"]
    assert load("fixtures: null", head).tests["a"].fixtures == {}


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("marks: django_db(transaction=True)", "as in {django_db: {transaction: true}}"),
        ("marks: _private", "no marker's name"),
        ("marks: {skipif: sys.exit()}", "condition must be true or false"),
        ("marks: {xfail: {condition: sys.exit()}}", "condition must be true or false"),
        ("marks: {xfail: [sys.exit()]}", "xfail takes a mapping"),
        ("marks: skipif", "skipif has no condition"),
        ("marks: {xfail: {stirct: true}}", "unknown key 'stirct'"),
        ("marks: {usefixtures: db}", "the key fixtures"),
        ("marks: [[slow]]", "must be a text or a mapping"),
        ("fixtures: {db: 1}", "fixtures must be a text or a list"),
        ("url: //other/cart", "url must be"),
    ],
)
def test_a_mistake_gets_its_line(load, written, message):
    with pytest.raises(InputError, match=r"a\.webagent\.yaml, line 5: ") as caught:
        load(written)
    assert message in str(caught.value)
