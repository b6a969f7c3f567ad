import re

import pytest

from pytest_webagent.cassettes import Cassette, cassette_path, pairs_in, unused_in
from pytest_webagent.core.errors import InputError


@pytest.fixture
def add(server, tmp_path):
    def record(agent, model, case):
        path = cassette_path(tmp_path, agent, model, case)
        cassette = Cassette(
            path, "rewrite", header={"episode": case, "agent": agent, "model": model}
        )
        with cassette.active():
            server.ask("hi")
        cassette.save()
        return path

    return record


def test_names_are_distinct_and_portable(tmp_path):
    pairs = [("a", None), ("a", "None"), ("a", ""), ("a b", "c"), ("a", "b c"), ("A", None)]
    cases = ["Case", "case", "../..", "con", "日本", "中国", "x" * 999, "x" * 998]
    paths = [cassette_path(tmp_path, *pair, case) for pair in pairs for case in cases]
    names = {path.relative_to(tmp_path).as_posix() for path in paths}
    assert len(names) == len(paths)
    assert all(re.fullmatch(r"[a-z0-9-]{10,81}/[a-z0-9-]{10,81}\.yaml", name) for name in names)


def test_a_folder_tells_its_pairs_and_unused_files(add, tmp_path):
    assert pairs_in(tmp_path / "missing") == []
    used, unused = (add("basic", "openai/m,top_p=1", case) for case in "ab")
    add("my:Agent", None, "a")
    assert pairs_in(tmp_path) == [("basic", "openai/m,top_p=1"), ("my:Agent", None)]
    assert unused_in(tmp_path, "basic", "openai/m,top_p=1", [used]) == [unused]


def test_a_damaged_file_hides_the_pair_only_if_it_is_alone(add, tmp_path):
    add("basic", None, "a").write_text("")
    with pytest.raises(InputError, match="cut short"):
        pairs_in(tmp_path)
    add("basic", None, "b")
    assert pairs_in(tmp_path) == [("basic", None)]
