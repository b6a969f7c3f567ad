"""Which files and variables the workers on Ray get."""

import os
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.core.errors import InputError
from pytest_webagent.plugin.xdist.ray.project import Shipment

pytest.importorskip("pathspec")
STATE = '{\r\n  "cookies": [{"name": "session", "value": "x"}], "origins": []}'


def shipment_of(root, files, here=None, left_out=()):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    shipment = Shipment(root, here or root)
    shipment.add_files([root / each for each in left_out])
    return shipment


def test_private_made_and_ignored_files_stay_here(tmp_path):
    shipped = {
        ".gitignore": "\ufeff*.log\r\n!keep.log\r\ndata/\r\nconftest.py\r\n",
        ".rayignore": "test_heavy.py\n!wanted.log\n",
        **dict.fromkeys(("agent.py", "keep.log", "wanted.log", "sub/conftest.py"), ""),
        "sub/.gitignore": "/local.txt",
        "local.txt": "",
        "cookies.json": '{"cookies": ["chocolate"], "cakes": []}',
    }
    private = [".env", "sub/.ENV.local", "prod.env", "sub/tls.pem", ".git/config", "a.log"]
    made = ["py/pyvenv.cfg", "py/x.py", "old/run.json", "old/episodes.jsonl", "tapes/a/b.yaml"]
    others = ["data/x", "sub/local.txt", "test_heavy.py", "node_modules/x.js", "me/Local State"]
    kept = dict.fromkeys([*private, *made, *others], "")
    kept |= {
        "login": STATE,
        "bom.json": STATE.encode("utf-8-sig"),
        "w.json": STATE.encode("utf-16"),
    }
    (tmp_path / "circle").symlink_to(tmp_path)
    (tmp_path / "broken").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe")
    files = shipment_of(tmp_path, shipped | kept, left_out=["tapes"]).files
    assert {path.relative_to(tmp_path).as_posix() for path in files} == set(shipped)


def test_only_the_variables_that_a_run_needs_are_sent(tmp_path, monkeypatch):
    sent = ["OPENAI_API_KEY", "WA_REDDIT", "SHOP_URL", "MY_KEY", "TEAM_A", "AWS_REGION"]
    for name in (*sent, "DEPLOY_TOKEN", "AWS_PROFILE", "ESCAPED"):
        monkeypatch.setenv(name, "x")
    files = {"t.yaml": "goal: ${SHOP_URL:-none} ${HOME} $${ESCAPED}", "ci.yml": "${DEPLOY_TOKEN}"}
    shipment = shipment_of(tmp_path, files)
    model = SimpleNamespace(
        provider=SimpleNamespace(name="bedrock"), settings=SimpleNamespace(key_env="MY_KEY")
    )
    shipment.add_variables(["TEAM_*, SHOP_URL"], [model, None])
    assert set(sent) <= set(shipment.variables)
    assert {"DEPLOY_TOKEN", "AWS_PROFILE", "ESCAPED", "HOME", "PATH"}.isdisjoint(shipment.variables)
    with pytest.raises(InputError, match="no variable matches TAEM_"):
        shipment.add_variables(["TAEM_*"], [])
    with pytest.raises(InputError, match=r"names of variables, not values$"):
        shipment.add_variables(["MY_KEY=hidden"], [])


def test_a_file_that_holds_a_key_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "dummy-key-in-a-notebook")
    shipment = shipment_of(tmp_path / "project", {"notes.ipynb": f"key = '{key}'"})
    shipment.add_variables([], [])
    with pytest.raises(InputError, match=r"notes\.ipynb holds the value of OPENAI_API_KEY") as info:
        shipment.write(tmp_path / "project.zip")
    assert key not in str(info.value)


def test_a_project_below_the_working_folder_keeps_its_place(tmp_path):
    (tmp_path / "beside.txt").touch()
    shipment = shipment_of(tmp_path / "shop", {"tests/a.py": "", "run.sh": ""}, here=tmp_path)
    (tmp_path / "shop/run.sh").chmod(0o755)
    assert shipment.write(tmp_path / "project.zip") == ["shop/run.sh"]
    with ZipFile(tmp_path / "project.zip") as archive:
        assert {n for n in archive.namelist() if n[0] != "."} == {"shop/run.sh", "shop/tests/a.py"}
    words = ["{}/tests/a.py::test[x]", "--webagent-benchmark={}/tests/a.py,k=v", "{}", "{}/tests/"]
    moved = shipment.arguments([word.format(tmp_path / "shop") for word in words], "/node")
    assert moved == [word.format("/node/shop").removesuffix("/") for word in words]
    others = [f"--webagent-data={tmp_path}/shop/unshipped", f"{tmp_path}/shop2", "shop/tests"]
    assert shipment.arguments(others, "/node") == others


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(st.text(st.sampled_from("/=:,.-ab\\["))))
def test_arguments_that_name_no_shipped_file_are_left_alone(words):
    shipment = Shipment(Path("/z"), Path("/z"), [Path("/z/y")])
    assert shipment.arguments([*words, "/z/y"], "/node") == [*words, "/node/y"]
