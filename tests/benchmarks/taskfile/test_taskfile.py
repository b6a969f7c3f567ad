import json
from dataclasses import fields
from importlib.resources import files

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent import Task
from pytest_webagent.benchmarks.taskfile import TaskFile, nodes, schema
from pytest_webagent.core.benchmark import Dependency
from pytest_webagent.core.checks import CHECKS
from pytest_webagent.core.errors import InputError

SCHEMA = json.loads(
    files("pytest_webagent.benchmarks.taskfile").joinpath("schema.json").read_text()
)
SIMPLE = """\
base_url: ${SHOP_URL}
tasks:
  - id: add-mug
    goal: Add the blue mug to the café's cart
    url: /
    check: {text: {"#cart": "1"}}
  - id: price
    goal: What does the blue mug cost?
    url: /
    after: [add-mug]
    check: {answer_contains: "12.50"}
"""
FULL = """\
version: 1
name: store
base_url: ${SHOP_URL}/app
x-common: &common {locale: de-DE, split: [Smoke]}
defaults:
  max_steps: ${STEPS:-4}
  headers: {X-A: 1}
  timezone: Asia/Tokyo
  allowed_hosts: shop.test
tasks:
  - <<: *common
    id: 1
    goal: Pay $5, $${literally}
    url: cart
    headers: {X-B: b}
    secrets:
      pin: ${SHOP_PIN}
    files: data/a.txt
    goal_images: [data/a.txt]
    storage_state: data/a.txt
    viewport: [400, 300]
    clock: "2025-01-31T09:00"
  - {id: 2, goal: g, requires: 1, max_steps: 9, allowed_hosts: null}
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_URL", "http://shop.test:81")

    def load(content, name="tasks.yaml"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return TaskFile(str(path))

    return load


def tasks_of(file):
    return file.tasks(file.splits["all"], None)


def test_the_simplest_file(load):
    file = load(SIMPLE)
    first, second = tasks_of(file)
    assert (file.name, first.id, first.url) == ("tasks", "tasks/add-mug", "http://shop.test:81/")
    assert (first.check, second.check) == ({"text": {"#cart": "1"}}, {"answer_contains": "12.50"})
    assert file.dependencies() == {"add-mug": [], "price": [Dependency("add-mug")]}
    assert [task.seed for task in file.tasks(["price"], [0, 3])] == [0, 3]


def test_every_setting(load, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_PIN", "${NOT_AGAIN}")
    (data := tmp_path / "data" / "a.txt").parent.mkdir()
    data.touch()
    file = load(FULL)
    first, second = tasks_of(file)
    assert first == Task(
        "Pay $5, ${literally}",
        "http://shop.test:81/app/cart",
        id="store/1",
        max_steps=4,
        headers={"X-A": "1", "X-B": "b"},
        secrets={"pin": "${NOT_AGAIN}"},
        allowed_hosts=("shop.test",),
        files=(data,),
        goal_images=(data,),
        storage_state=data,
        viewport=[400, 300],
        locale="de-DE",
        timezone="Asia/Tokyo",
        clock="2025-01-31T09:00",
    )
    assert first.start_time.isoformat() == "2025-01-31T09:00:00+09:00"
    assert (second.url, second.max_steps) == ("http://shop.test:81/app", 9)
    assert second.allowed_hosts is None
    assert file.splits == {"all": ["1", "2"], "smoke": ["1"]}
    assert file.dependencies()["2"] == [Dependency("1", required=True)]


def test_the_schema_agrees_with_the_files_the_checks_and_the_task():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    for text in (SIMPLE, FULL):
        jsonschema.validate(yaml.safe_load(text), SCHEMA)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(SIMPLE.replace("after", "aftr")), SCHEMA)
    known = {name: set(each.get("properties", ())) for name, each in SCHEMA["definitions"].items()}
    assert known["check"] == set(CHECKS)
    left_out = {field.name for field in fields(Task)} - known["task"]
    assert left_out == {"setup", "teardown", "seed", "context_args"}


def test_the_installed_schema_is_the_one_that_the_models_generate():
    assert json.loads(schema.json_schema()) == SCHEMA


def test_a_later_document_may_use_an_anchor_of_the_head(load):
    file = load("x-site: &site http://a.test\n---\nid: a\ngoal: One\ttwo\nurl: *site\n")
    assert (file.named["a"].goal, file.named["a"].url) == ("One\ttwo", "http://a.test")


@pytest.mark.parametrize(
    "line", ["max_steps: Zq7x", "secrets: Zq7x", "secrets: {a: [Zq7x]}", 'secrets: {a: "Zq7x}']
)
def test_a_refused_value_is_not_repeated(tmp_path, line):
    with pytest.raises(InputError, match=r"line [45]") as caught:
        one_task(tmp_path, f"url: http://a.test\n  {line}")
    assert "Zq7x" not in str(caught.value)


DATA = yaml.safe_load(SIMPLE)
LINES = [json.dumps(each) for each in [{"base_url": "${SHOP_URL}"}, *DATA["tasks"]]]
BARE = [{**task, "url": "${SHOP_URL}/"} for task in DATA["tasks"]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *[("tasks.yaml", SIMPLE.encode(name)) for name in ("utf-8-sig", "utf-16", "utf-16-be")],
        ("tasks.yaml", f"\ufeff{SIMPLE}".encode("utf-16-be")),
        ("tasks.yaml", SIMPLE.replace("id: ", "id:\t").replace("\n", "\t\n")),
        ("tasks.json", json.dumps(DATA).encode("utf-16-be")),
        ("tasks.jsonl", "\n".join(LINES).encode("utf-16")),
        ("tasks.YML", SIMPLE.replace("\n", "\r\n\r\n")),
        ("tasks.yaml", f"---\n{SIMPLE}---\n".replace("goal:", "Goal:")),
        ("tasks.yaml", yaml.safe_dump(BARE)),
        ("tasks.json", json.dumps(DATA, indent="\t").encode("utf-16")),
        ("tasks.json", json.dumps(BARE).replace('"12.50"', "12.50")),
        ("tasks.jsonl", "\r\n\r\n".join(LINES).encode("utf-8-sig")),
        ("tasks.jsonl", "\n".join(map(json.dumps, BARE))),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_another_form_reads_the_same(load, name, content):
    assert tasks_of(load(content, name)) == tasks_of(load(SIMPLE))


@pytest.mark.parametrize("word", ["12.50", "007", "no", "1e3", "0x1F", "12:30", "2025-01-31"])
def test_a_scalar_keeps_its_spelling(load, word):
    [task] = tasks_of(
        load(f"- id: {word}\n  goal: g\n  url: http://a\n  check:\n    answer: {word}")
    )
    assert (task.id, task.check) == (f"tasks/{word}", {"answer": word})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("after:", "aftr:", "line 10: in a task: unknown key 'aftr'. Nearest: after"),
        ("tasks:", "task:", "line 2: .*Did you mean tasks"),
        ("answer_contains", "answer_contain", "line 11: .*Did you mean answer_contains"),
        ("id: price", "id: add-mug", "line 7: duplicate id 'add-mug'.* line 3"),
        ("SHOP_URL", "SHOP_ULR", "line 1: the variable SHOP_ULR is not set. Did you mean SHOP_URL"),
        ("[add-mug]", "[add-mugs]", "line 10: .*Did you mean add-mug"),
        ("[add-mug]", "price", "line 7: .*cycle: price -> price"),
        ("after: [add-mug]", "url: /b", "line 10: url is given twice, first on line 9"),
        ("after: [add-mug]", "max_steps: 0", "line 10: max_steps must be a whole number, 1 or"),
        ("after: [add-mug]", "files: gone.txt", "line 10: .*gone.txt' is not a file"),
        ("after: [add-mug]", "timezone: Europe/Berln", "line 10: .*Europe/Berlin"),
        ("after: [add-mug]", "clock: soon", "line 10: clock must be like"),
        ("after: [add-mug]", "viewport: 800x600", "line 10: viewport must be a list or a mapping"),
        ('"12.50"', '""', "line 11: answer_contains is empty"),
        ('"12.50"', "[]", "line 11: answer_contains is empty"),
        ('{answer_contains: "12.50"}', "", "line 11: check has no value"),
        ('{answer_contains: "12.50"}', "{}", "line 11: check is empty"),
        ('answer_contains: "12.50"', 'answer_matches: "("', "line 11: .*is no pattern"),
        ("    goal: What does the blue mug cost?\n", "", "line 7: a task has no goal"),
        ("What does the blue mug cost?", "{{pin}}", "line 8: a key must be a text. Put quotes"),
        ("    after", "\tafter", "line 10: this is not YAML.*not tabs"),
        ("cost?", "cost\x01", "line 8: .*control character"),
        ("base_url: ${SHOP_URL}\n", "", "line 4: the url '/' is relative"),
        ("${SHOP_URL}", "localhost:80", "line 1: base_url must be an address"),
        ("url: /\n    after", "url: file:///etc/hosts\n    after", "line 9: url must be"),
        ("[add-mug]", "!!python/object/apply:print [1]", "line 10: the tag !!python"),
        ("[add-mug]", "&a [*a]", r"line 10: \*a names no anchor"),
        ("tasks:", "version: 2\nnew: 1\ntasks:", "line 2: .*Upgrade"),
    ],
)
def test_a_fault_gets_its_file_line_and_cause(load, old, new, message):
    with pytest.raises(InputError, match=f"tasks.yaml, {message}"):
        load(SIMPLE.replace(old, new))


BOMB = "x-0: &a0 [x, x]\n" + "".join(
    f"x-{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(25)
)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yaml", "# nothing", "a.yaml: the file holds no tasks"),
        ("a.yaml", "tasks: []", "line 1: tasks is empty"),
        ("a.yaml", "words", "line 1: a task must be a mapping"),
        ("a.yaml", SIMPLE.encode("cp1252"), "line 4: this is not UTF-8"),
        ("a.yaml", f"{SIMPLE}---\n{SIMPLE}", "line 13: a second document"),
        ("a.json", '[\n{"id": 1,\n "gaol": 2}]', "line 3: .*Nearest: goal"),
        ("a.json", '[\n{"id": 1,}]', "line 2: this is not JSON"),
        ("a.jsonl", f"{LINES[0]}\n\n{{", "line 3: this is not JSON"),
        ("a.yaml", " " * (nodes.MAX_BYTES + 1), "over the limit of 5 MB"),
        ("a.yaml", "[" * 100_000, "nested more than 30|nesting depth"),
        ("a.yaml", "[" * 31 + "]" * 31, "nested more than 30"),
        ("a.json", "[" * 100_000, "nested more than 30"),
        ("a.yaml", BOMB, "aliases expanded"),
        ("a.yaml", f"- &a {'x' * 100_000}\n" + "- *a\n" * 60, "aliases expanded"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_used(load, name, content, message):
    with pytest.raises(InputError, match=message):
        load(content, name)


def plain(node):
    if isinstance(node.value, dict):
        return {key: plain(each) for key, each in node.value.items()}
    return [plain(each) for each in node.value] if isinstance(node.value, list) else node.value


texts = st.text(max_size=8)
data = st.recursive(
    texts, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=8
)
quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)


@quick
@given(data)
def test_data_reads_as_it_was_written(tmp_path_factory, value):
    for name, text in {"a.json": json.dumps(value), "a.yaml": yaml.safe_dump(value)}.items():
        (path := tmp_path_factory.getbasetemp() / name).write_text(text)
        assert [plain(node) for node in nodes.parse(nodes.text_in(path), path.suffix)] == [value]


@quick
@given(st.integers(0, len(SIMPLE)), st.integers(0, 9), st.text("[]{}:,-&*!|>'\"\n ?a", max_size=4))
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, start, length, insert):
    text = SIMPLE.replace("${SHOP_URL}", "http://a.b")
    path = tmp_path_factory.getbasetemp() / "damaged.yaml"
    path.write_text(text[:start] + insert + text[start + length :], encoding="utf-8")
    try:
        outcome = tasks_of(TaskFile(str(path)))[0].id
    except InputError as error:
        outcome = str(error)
    assert outcome.startswith(("damaged/", str(path)))


def one_task(tmp_path, text):
    (path := tmp_path / "one.yaml").write_text(f"- id: a\n  goal: Look\n  {text}\n")
    return TaskFile(str(path)).named["a"]


@pytest.mark.parametrize(
    ("written", "read"),
    [("true", True), ('"yes"', True), ("True", True), ("false", False), ("no", False), ("", False)],
)
def test_passes_at_start_is_read_as_a_boolean(tmp_path, written, read):
    task = one_task(tmp_path, f"url: http://a.test\n  passes_at_start: {written}")
    assert task.passes_at_start is read


@pytest.mark.parametrize("written", ["maybe", "1", "[true]", '""'])
def test_passes_at_start_takes_nothing_else(tmp_path, written):
    with pytest.raises(InputError, match="line 4: passes_at_start must be true or false"):
        one_task(tmp_path, f"url: http://a.test\n  passes_at_start: {written}")


@pytest.mark.parametrize("url", ["/in?token=Zq7x", "http://ada:[Zq7x]@a.test", "ada:Zq7x@a.test"])
def test_a_refused_url_is_quoted_without_its_credentials(tmp_path, url):
    with pytest.raises(InputError, match=r"line 3: .*\*\*\*") as caught:
        one_task(tmp_path, f"url: {url}")
    assert "Zq7x" not in str(caught.value)
