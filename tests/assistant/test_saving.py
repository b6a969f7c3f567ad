import json

import pytest

from pytest_webagent.assistant.goals import task_for
from pytest_webagent.assistant.saving import TaskSaver
from pytest_webagent.assistant.settings import read_settings
from pytest_webagent.benchmarks.taskfile import TaskFile
from pytest_webagent.core.errors import InputError

URL = "http://shop.test/cart?size=2"
GOAL = 'Say "é: #1"\nfor ${PRICE} 😀'
OLD = {"id": "say-é-1-for-price", "goal": "Old", "url": "http://old.test/"}
BLOCK = "- id: say-é-1-for-price  # Keep me\n  url: http://old.test/\n  goal: |-\n    Old\n"
FILES = {
    "bare.yaml": BLOCK,
    "unended.yaml": BLOCK.rstrip(),
    "windows.yaml": "\ufeff" + f"Tasks:\n{BLOCK}\n# Keep me too\nname: x\n".replace("\n", "\r\n"),
    "based.yaml": "base_url: http://shop.test\ntasks:\n    -\n      " + json.dumps(OLD),
    "elsewhere.yml": f"base_url: http://old.test\ntasks: [{json.dumps(OLD)}]  # Keep me\n",
    "documents.yaml": f"name: x\n---\n{json.dumps(OLD)}\n",
    "tabs.json": json.dumps({"tasks": [OLD], "name": "x"}, indent="\t"),
    "one.json": json.dumps(OLD),
    "lines.jsonl": json.dumps(OLD),
}


def saved(path):
    saving = TaskSaver(path, task_for(GOAL, URL), read_settings({}))
    path.write_bytes(saving._draft(saving._entry)[0].encode())
    return [(task.goal, task.url) for task in TaskFile(str(path)).named.values()]


@pytest.mark.parametrize("name", FILES)
def test_a_task_is_added_and_the_rest_is_kept(tmp_path, name):
    (path := tmp_path / name).write_bytes(FILES[name].encode())
    assert saved(path) == [("Old", "http://old.test/"), (GOAL, URL)]
    for kept in ("# Keep me", "\t"):
        assert path.read_bytes().decode().count(kept) == FILES[name].count(kept)
    assert (b"\r\n" in path.read_bytes()) == (name == "windows.yaml")


@pytest.mark.parametrize("name", ["new.yaml", "new.json", "new.jsonl"])
def test_a_new_file_lets_a_variable_move_the_site(tmp_path, name, monkeypatch):
    saved(path := tmp_path / name)
    assert saved(path) == [(GOAL, URL)] * 2
    monkeypatch.setenv("WEBAGENT_SITE", "http://staging.test")
    moved = (GOAL, "http://staging.test/cart?size=2")
    assert saved(path) == [moved, moved, (GOAL, URL)]


def test_the_goal_runs_with_the_files_defaults_and_no_secret_is_written(tmp_path, monkeypatch):
    monkeypatch.setenv("PIN", "hunter2")
    (path := tmp_path / "t.yaml").write_text(f"defaults: {{locale: fr-FR}}\ntasks:\n{BLOCK}")
    saving = TaskSaver(path, task_for("Type {{PIN}}", URL, secrets=["PIN"]), read_settings({}))
    assert (saving.task.locale, saving.task.secrets) == ("fr-FR", {"PIN": "hunter2"})
    assert "hunter2" not in saving._draft(saving._entry)[0]


def test_a_faulty_file_is_refused_before_the_goal_runs(tmp_path):
    (path := tmp_path / "t.yaml").write_text("tasks:\n- id: a\n  gaol: x\n")
    with pytest.raises(InputError, match=r"t\.yaml, line 3"):
        TaskSaver(path, task_for(GOAL, URL), read_settings({}))


def test_a_credential_of_the_address_is_saved_as_a_variable(tmp_path, monkeypatch):
    path, url = tmp_path / "t.yaml", "http://shop.test/in?q=Zq7&token=Zq7%2FxK9mP#top"
    monkeypatch.setenv("PIN", "hunter2")
    for _ in range(2):
        saving = TaskSaver(path, task_for("Type hunter2", url, secrets=["PIN"]), read_settings({}))
        path.write_text(saving._draft(saving._entry)[0])
    assert (saving.task.goal, saving.task.url) == ("Type hunter2", url)
    assert "/in?q=Zq7&token=${WEBAGENT_URL_TOKEN}#top" in path.read_text()
    assert "hunter2" not in path.read_text()
    with pytest.raises(InputError, match="WEBAGENT_URL_TOKEN is not set"):
        TaskFile(str(path))
