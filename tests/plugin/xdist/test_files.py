"""A run over two hosts: network namespaces made here, each with an sshd that listens only there."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from pytest_webagent.plugin.options import SETTINGS
from pytest_webagent.plugin.xdist.files import FileReceiver
from pytest_webagent.plugin.xdist.processes import controller_of
from pytest_webagent.settings import Settings
from tests.support.project import PLUGINS

SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin")
AGENT = """
class Clicker:
    def __init__(self, model):
        self.model = model

    async def act(self, observation):
        open("was-here", "w").close()
        return (await self.model.complete(observation.tree)).text
"""
# Each host has a model server of its own, on its own loopback.
SERVER = """
import os, re, sys
sys.path.append({root!r})
from tests.support.model_server import ModelServer

def answer(request):
    return "click('%s')" % re.search(r"\\[(\\d+)\\] button", request.text)[1]

def pytest_configure(config):
    server = ModelServer(answer).__enter__()
    os.environ.update(OPENAI_API_KEY="dummy", OPENAI_BASE_URL=server.url)
"""


def ip(*words):
    subprocess.run(["ip", *words], check=True, capture_output=True)


@pytest.fixture
def network(tmp_path):
    """The controller's namespace, and an SSH configuration that reaches host1 and host2 from it."""
    if not (SSHD and shutil.which("ip") and shutil.which("ssh")):
        pytest.skip("needs iproute2, and OpenSSH's client and server")
    hub, *hosts = (f"webagent-{os.getpid()}-{number}" for number in range(3))
    with ExitStack() as stack:
        try:
            for name in (hub, *hosts):
                ip("netns", "add", name)
                stack.callback(ip, "netns", "delete", name)
                ip("-n", name, "link", "set", "lo", "up")
            for number, host in enumerate(hosts, start=1):
                device = f"to{number}"
                ip("-n", hub, "link", "add", device, "type", "veth", "peer", device, "netns", host)
                for end, name in enumerate((hub, host), start=1):
                    ip("-n", name, "address", "add", f"10.77.{number}.{end}/24", "dev", device)
                    ip("-n", name, "link", "set", device, "up")
            Path("/run/sshd").mkdir(exist_ok=True)
        except (subprocess.CalledProcessError, PermissionError):
            pytest.skip("cannot make network namespaces")
        key = tmp_path / "key"
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key], check=True)
        (tmp_path / "known").write_text(f"10.77.* {key.with_suffix('.pub').read_text()}")
        config = f"IdentityFile {key}\nIdentitiesOnly yes\nIdentityAgent none\nBatchMode yes\n"
        config += f"UserKnownHostsFile {tmp_path / 'known'}\n"
        for number, host in enumerate(hosts, start=1):
            settings = {
                "ListenAddress": f"10.77.{number}.2",
                "AuthorizedKeysFile": f"{key}.pub",
                "PasswordAuthentication": "no",
                "StrictModes": "no",
                "UsePAM": "yes",
                "PidFile": "none",
            }
            command = [SSHD, "-De", "-f", "/dev/null", "-h", key]
            command += (f"-o{name}={value}" for name, value in settings.items())
            sshd = stack.enter_context(
                subprocess.Popen(["ip", "netns", "exec", host, *command], stderr=subprocess.PIPE)
            )
            stack.callback(sshd.terminate)
            assert b"listening" in sshd.stderr.readline()
            config += f"Host host{number}\nHostName 10.77.{number}.2\n"
        (tmp_path / "ssh").write_text(config)
        yield hub, tmp_path / "ssh"


def test_two_hosts_send_everything_home_and_agree_with_a_local_run(project, network, tmp_path):
    hub, ssh = network
    project.write(agent=AGENT, conftest=SERVER.format(root=str(Path(__file__).parents[3])))
    gateways = []
    for host in ("host1", "host2"):
        shutil.copytree(project.path, tmp_path / host)
        spec = f"ssh={host}//ssh_config={ssh}//python={sys.executable}//chdir={tmp_path / host}"
        gateways.append(f"--tx={spec}")
    options = [
        *("--webagent-benchmark=miniwob", "--webagent-tasks=click-test", "--webagent-seeds=0-3"),
        *("--webagent-agent=agent:Clicker", "--webagent-cassettes=tapes"),
    ]
    remote = project.pytester.run(
        *("ip", "netns", "exec", hub, sys.executable, "-m", "pytest", "--dist=load", *gateways),
        *("--disable-plugin-autoload", *(f"-p{name}" for name in (*PLUGINS, "allure_pytest"))),
        *(*options, "--webagent-model=openai/gpt-4o-mini", "--webagent-record=once"),
        *("--webagent-out=remote", "--alluredir=allure", "--webagent-max-cost=1"),
        timeout=600,
    )
    remote.assert_outcomes(passed=4)
    folder = project.path / "remote"
    lines = [json.loads(line) for line in (folder / "episodes.jsonl").read_text().splitlines()]
    for line in lines:
        assert {"trace.json", "000.jpg"} <= {f.name for f in (folder / line["trace"]).iterdir()}
    assert len((folder / "spend.log").read_text().split()) == 4
    assert len(list(project.path.glob("tapes/*/*.yaml"))) == 4
    results = [json.loads(path.read_text()) for path in project.path.glob("allure/*-result.json")]
    assert [result["status"] for result in results] == ["passed"] * 4
    assert list(project.path.glob("allure/*-container.json"))  # Only a worker writes these.
    for host in ("host1", "host2"):
        assert (tmp_path / host / "was-here").exists()
        assert not any((tmp_path / host / name).exists() for name in ("remote", "tapes"))

    # A worker in another folder sees no cassette but those that the controller sends.
    (tmp_path / "host1" / "conftest.py").unlink()
    local = project.run(*options, "--dist=load", f"--tx=popen//chdir={tmp_path / 'host1'}")
    assert {e["id"]: e["digest"] for e in local.episodes} == {e["id"]: e["digest"] for e in lines}
    assert "0 live, 4 replayed" in local.text


@pytest.mark.parametrize("name", ["run/../escaped", "elsewhere/escaped", "run/a/../../escaped"])
def test_a_worker_cannot_write_outside_the_run(pytester, name):
    config = pytester.parseconfig()
    config.stash[SETTINGS] = Settings({"out": pytester.path / "run"})
    FileReceiver(config).serve("store", {name: b"x"})
    assert "outside the run's folders" in controller_of(config).stop_reason
    assert not list(pytester.path.rglob("escaped"))
