import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pytest_webagent.core.errors import InputError
from pytest_webagent.memory import Entry, Memory, site_of, store


def entry(goal="Buy", **changes):
    usual = {"site": "shop.test", "outcome": "ungraded", "ending": "answered", "steps": 1}
    return Entry(goal=goal, **{"time": store.timestamp(), **usual, **changes})


@pytest.fixture
def memory(tmp_path):
    return Memory(tmp_path / "new" / "memory.db")


@pytest.mark.parametrize(
    ("text", "site"),
    [
        (" Shop.Test. ", "shop.test"),
        ("www.shop.test", "shop.test"),
        ("https://ada:pw@WWW.shop.test:8443/a?b#c", "https://www.shop.test:8443"),
        ("https://shop.test:443/", "https://shop.test"),
        ("127.0.0.1:8000", "127.0.0.1:8000"),
        ("http://[::1]:80/", "http://[::1]"),
        ("::1", "::1"),
        ("bücher.test", "xn--bcher-kva.test"),
        ("www.test", "www.test"),
    ],
)
def test_a_site_is_an_origin_or_a_domain(text, site):
    assert site_of(text) == site


STORED = {
    "a": "http://127.0.0.1:8000",
    "b": "http://127.0.0.1:8001",
    "c": "127.0.0.1",
    "d": "https://shop.test",
    "e": "http://shop.test",
    "f": "https://www.shop.test:8443",
    "g": "shop.test",
    "h": "http://[::1]:8000",
    "i": "::1",
    "j": "localhost",
}


@pytest.mark.parametrize(
    ("asked", "found"),
    [
        *[("http://127.0.0.1:8000/a", "a"), ("127.0.0.1:8001", "b"), ("127.0.0.1", "abc")],
        *[("https://127.0.0.1:8000", ""), ("http://127.0.0.1/", ""), ("http://localhost/", "")],
        *[("shop.test", "defg"), ("https://shop.test/cart", "dg"), ("shop.test:443", "d")],
        *[("https://www.shop.test:8443", "f"), ("::1", "hi"), ("[::1]:8000", "h")],
    ],
)
def test_a_domain_covers_its_origins_and_a_row_without_a_port_is_no_local_apps(
    memory, asked, found
):
    for goal, site in STORED.items():
        memory.add(entry(goal, site=site))
    assert "".join(sorted(each.goal for each in memory.entries(site_of(asked)))) == found
    assert memory.clear(site_of(asked)) == len(found)
    assert len(memory.sites()) == len(STORED) - len(found)


@pytest.mark.parametrize(
    "text", ["", "../x", "/etc/passwd", "file:///x", "ftp://a.b", "a b", "%", "a.b:x", "x' OR 1"]
)
def test_what_is_no_site_is_quoted(text):
    with pytest.raises(InputError) as caught:
        site_of(text)
    assert str(caught.value).startswith(f"{text!r} is not a site")


def test_reading_and_clearing_make_no_file(memory):
    assert (memory.entries("a"), memory.sites(), memory.clear("a")) == ([], {}, 0)
    assert not memory.path.parent.exists()


def test_the_default_file(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    assert Memory().path == tmp_path / "pytest-webagent" / "memory.db"
    monkeypatch.setenv("PYTEST_WEBAGENT_MEMORY_FILE", str(tmp_path / "mine.db"))
    assert Memory().path == tmp_path / "mine.db"


def test_only_a_check_makes_a_pass_and_old_runs_do_not_count(memory):
    memory.add(entry(outcome="passed", time=store.timestamp(days_ago=31)))
    memory.add(entry(answer="I could not do it"))
    memory.add(entry(outcome="failed"))
    memory.add(entry(outcome="error", ending="budget"))
    memory.add(entry(ending="loop"))
    memory.add(entry(ending="loop"))
    assert list(memory.results("shop.test").items()) == [
        ("failed (loop)", 2),
        ("answered, unchecked", 1),
        ("failed its check", 1),
        ("error (budget)", 1),
    ]


def test_the_oldest_runs_of_a_site_make_room(memory, monkeypatch):
    monkeypatch.setattr(store, "MOST_PER_SITE", 2)
    memory.add(entry(site="other.test"))
    for goal in "abc":
        memory.add(entry(goal))
    assert [each.goal for each in memory.entries("shop.test", 10**30)] == ["c", "b"]
    assert memory.sites() == {"other.test": 1, "shop.test": 2}


def test_the_file_is_private_and_what_is_cleared_leaves_it(memory):
    memory.add(entry("a private errand"))
    assert memory.path.stat().st_mode & 0o077 == 0
    assert memory.clear("shop.test") == 1
    assert b"private errand" not in memory.path.read_bytes()


WRITER = """
import sys
from concurrent.futures import ThreadPoolExecutor
from pytest_webagent.memory import Entry, Memory

memory = Memory(sys.argv[1])
def write(n):
    memory.add(Entry(site="s", time="", goal=f"{sys.argv[2]}{n}", outcome="", ending="", steps=0))
    assert memory.entries("s")
print(flush=True)
input()
list(ThreadPoolExecutor(3).map(write, range(12)))
"""


def test_processes_and_threads_that_start_at_once_lose_nothing(memory):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, memory.path, name], **pipes)
        for name in "abc"
    ]
    for writer in writers:
        writer.stdout.readline()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda writer: writer.communicate(b"\n"), writers))
    assert [writer.returncode for writer in writers] == [0, 0, 0]
    assert len({each.goal for each in memory.entries("s")}) == 36


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as database:
        database.execute(statement)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_text("my notes\n" * 50), "file is not a database"),
        (lambda path: run_sql(path, "CREATE TABLE mine (x)"), "another program's database"),
        (
            lambda path: (Memory(path).check(), run_sql(path, "PRAGMA user_version = 2")),
            "has format 2, and this version reads up to 1",
        ),
    ],
)
def test_a_file_that_is_not_ours_is_named_and_left_alone(tmp_path, spoil, cause):
    spoil(path := tmp_path / "memory.db")
    before, memory = path.read_bytes(), Memory(path)
    for use in (memory.check, memory.sites, lambda: memory.clear("a")):
        with pytest.raises(InputError, match=cause) as caught:
            use()
        assert str(path) in str(caught.value)
    assert path.read_bytes() == before


def test_a_folder_is_no_memory(tmp_path):
    with pytest.raises(InputError, match="it is a folder"):
        Memory(tmp_path).check()
