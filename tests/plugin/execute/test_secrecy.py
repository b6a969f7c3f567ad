"""Whole pytest runs in which a page shows credentials and secrets, and no file may hold them."""

import base64
import gzip
import io
import re
import zipfile

from tests.support.model_server import ModelServer
from tests.support.site import Reply, Site

TASKS = """
base_url: http://ada:${PW}@${HOST}
tasks:
  - id: login
    goal: Look
    check: {url: /elsewhere}
  - id: token
    goal: Come back
    url: http://${HOST}/private?q=mug&token=${TOKEN}#access_token=${KEY}
    check: {text: Second visit}
  - id: header
    goal: Look
    url: http://${HOST}/
    headers:
      Authorization: Bearer ${TOKEN}
      X-Api-Key: ${KEY}
      Accept-Language: en
    check: {answer: done}
"""
IN_PYTHON = """
import os, pytest
from pytest_webagent import Task

@pytest.fixture
def webagent_context_args():
    return {"extra_http_headers": {"X-Api-Key": os.environ["KEY"]}}

def test_python(webagent):
    state = {"cookies": [{"name": "sessionid", "value": os.environ["TOKEN"], "url": url()}]}
    task = Task("Look", url().replace("//", f"//ada:{os.environ['PW']}@"), storage_state=state)
    assert webagent.run(task).text == "", task

def url():
    return f"http://{os.environ['HOST']}/"
"""
VALUES = {"PW": "Zq7x-K9mPw2", "TOKEN": "Zq7tR4vB8nL1", "KEY": "Zq7kH5dS3jF6"}
FILES = ["--junitxml=junit.xml", "--alluredir=allure", "--showlocals"]
TAPES = ["--webagent-har", "--webagent-cassettes=tapes"]


def contents(path):
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def files_with(pattern, project):
    """The run's terminal output is among the project's files."""
    files = (path for path in project.path.rglob("*") if path.is_file())
    return [path for path in files if re.search(pattern, contents(path))]


def use(monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


def echo(request):
    names = ("Authorization", "X-Api-Key", "Cookie", "Accept-Language")
    lines = "".join(f"<p>{name}: {request.headers[name]}</p>" for name in names)
    return f"{lines}<a href=/next>Next</a><script>document.write(document.baseURI)</script>"


def come_back(request):
    """Open the address that the observation shows, once."""
    page = request.text.rpartition("Page:")[2]
    if "First visit" in page:
        address = re.search(r"http://[^\s']+/private\?[^\s'#]+", request.text)[0]
        return f"goto({address + '&again=1'!r})"
    return "send_msg_to_user('done')"


def test_undeclared_credentials_are_in_no_prompt_or_file(project, monkeypatch):
    (project.path / "own.yaml").write_text(TASKS)
    project.write(test_python=IN_PYTHON)
    common = ["--webagent-benchmark=own.yaml", "test_python.py", *TAPES]
    with Site() as site, ModelServer(come_back) as server:
        site.page("/", echo)
        site.page("/private", lambda r: "Second visit" if "again" in r.query else "First visit")
        use(monkeypatch, HOST=site.host, OPENAI_API_KEY="dummy", **VALUES)
        live = project.run(
            *common,
            *FILES,
            *("--webagent-record=once", "--webagent-tracing=on", "--webagent-video=on"),
            f"--webagent-model=openai/gpt-4o,base_url={server.url}",
            plugins=["allure_pytest"],
        )
    prompts = "".join(request.text for request in server.requests)
    assert "Zq7" not in prompts
    assert files_with(rb"Zq7[xtk]", project) == []
    live.assert_outcomes(passed=2, failed=2)
    for harmless in ("Accept-Language: en", "?q=mug&token=", "Authorization: Bearer {{", "//ada:"):
        assert harmless in prompts
    tokens = [r.query["token"] for r in site.requests if r.path == "/private"]
    assert tokens == [VALUES["TOKEN"]] * 2

    kept = {e["task"]: live.folder / e["trace"] for e in live.episodes}
    for task, shown in (("own/token", False), ("own/header", True)):
        assert (kept[task] / "video.webm").exists() != shown
        with zipfile.ZipFile(kept[task] / "trace.zip") as trace:
            assert not (shown and any(name.endswith(".jpeg") for name in trace.namelist()))

    use(monkeypatch, PW="other-pass-1", TOKEN="other-token-22", KEY="other-key-333")
    again = project.run(*common)
    facts = [[(e["id"], e["outcome"], e["digest"]) for e in run.episodes] for run in (live, again)]
    assert facts[0] == facts[1], again.text


ENCODED = """
- id: shown
  goal: Download the files
  url: ${SITE}
  secrets:
    key: ${KEY}
    password: password123
  check: {answer: done, text: Forgot your password}
"""


def forms_of(key):
    return [
        base64.b64encode(f"ada:{key}".encode()).decode(),
        base64.urlsafe_b64encode(f'{{"key":"{key}","n":1}}'.encode()).decode(),
        key.encode().hex(),
        key[:10],
        f"…{key[-9:]}",
        f"{key[:4]}****{key[-4:]}",
    ]


def download_all(request):
    page = request.text.rpartition("Page:")[2]
    for name in ("a.zip", "b.gz", "c.7z"):
        if f"download '{name}'" not in page:
            return f"click({re.search(rf'.([0-9]+). link .{name}', page)[1]!r})"
    return "send_msg_to_user('done')"


def test_an_encoded_or_abridged_secret_is_in_no_prompt_or_file(project, monkeypatch):
    key = "Zq7xK9mPw2Lr5t"
    (project.path / "own.yaml").write_text(ENCODED)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("keys.csv", f"ada,{key}\n" * 9)
    files = {"a.zip": packed.getvalue(), "b.gz": gzip.compress(key.encode() * 9)}
    files["c.7z"] = b"7z\xbc\xaf\x27\x1c"
    common = ["--webagent-benchmark=own.yaml", "--webagent-cassettes=tapes"]

    def serve(site, key):
        links = "".join(f"<p><a href=/{name} download>{name}</a>" for name in files)
        for name, data in files.items():
            site.page(f"/{name}", Reply(data, content_type="application/octet-stream"))
        shown = "".join(f"<p>Key {form}</p>" for form in forms_of(key))
        use(monkeypatch, KEY=key, SITE=site.page("/", f"{shown}Forgot your password?{links}"))

    with Site() as site, ModelServer(download_all) as server:
        serve(site, key)
        monkeypatch.setenv("OPENAI_API_KEY", "dummy")
        model = f"--webagent-model=openai/gpt-4o,base_url={server.url}"
        live = project.run(*common, "--webagent-record=once", model)
        telling = (
            "|".join(re.escape(form[5:-5] or form) for form in forms_of(key)[:3]) + "|Zq7x|Lr5t"
        )
        assert not re.search(telling, "".join(request.text for request in server.requests))
        assert files_with(telling.encode(), project) == []
        assert live.episode["outcome"] == "passed", live.text
        assert "Forgot your password?" in server.requests[0].text

        downloads = live.folder / live.episode["trace"] / "downloads"
        assert contents(downloads / "a.zip") == b"ada,{{key}}\n" * 9
        assert gzip.decompress((downloads / "b.gz").read_bytes()) == b"{{key}}" * 9
        assert "7z archive" in (downloads / "c.7z.not-kept.txt").read_text()

        serve(site, "Wv3bN8cT6yHj4g")
        assert project.run(*common).episode["digest"] == live.episode["digest"]


LARGE = """
import os, tracemalloc
from pytest_webagent import Task

class Downloader:
    def act(self, observation):
        if observation.step:
            tracemalloc.start()
            return "send_msg_to_user('done')"
        return f"click({observation.elements[-1].id!r})"

def test_memory(webagent):
    task = Task("Get it", os.environ["SITE"], secrets={"key": os.environ["KEY"]})
    assert webagent.run(task, agent=Downloader).answer == "done"
    assert tracemalloc.get_traced_memory()[1] < 20e6
"""


def test_a_large_download_is_cleaned_without_being_held_in_memory(project, monkeypatch):
    key, rows = "Zq7xK9mPw2Lr5t", b"1,blue mug,12.50\n" * 60_000
    project.write(test_large=LARGE)
    with Site() as site:
        site.page("/rows.csv", Reply([rows, key] * 30, content_type="text/csv"))
        use(monkeypatch, KEY=key, SITE=site.page("/", "<a href=/rows.csv download>Rows</a>"))
        result = project.run()
    result.assert_outcomes(passed=1)
    [kept] = result.folder.rglob("rows.csv")
    assert kept.read_bytes() == (rows + b"{{key}}") * 30
