"""A real Ray cluster on this machine, whose nodes share no project folder and can be killed.

Ray looks up its address by way of a public DNS server, and may ask a cloud's metadata service. So
the cluster, and each command that uses it, runs in a network namespace that has only loopback.
Each node has its own process namespace, which ends with the one process that was started for it.
"""

import os
import secrets
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import pytest

ADDRESS = "127.0.0.2:6379"
CLIENT_ADDRESS = "ray://127.0.0.2:10001"
_OWN_PROCESSES = ("--pid", "--fork", "--kill-child", "--mount-proc")
_APART = ("unshare", "--map-root-user", "--net", *_OWN_PROCESSES)
_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_enable_worker_prestart": "0",
    "RAY_worker_niceness": "0",  # Or the tests that run beside this one would starve its workers.
    "PYTHONUNBUFFERED": "1",
}


class RayCluster(ExitStack):
    """A cluster whose nodes cannot see the folder `hidden`. Its first node is the head."""

    def __init__(self, hidden):
        super().__init__()
        tools = all(map(shutil.which, ("unshare", "nsenter", "ip"))) and find_spec("ray")
        if not tools or subprocess.run([*_APART, "true"], capture_output=True).returncode:
            pytest.skip("needs Ray, iproute2, and the right to make namespaces")
        self._hidden, self._count, self._token = hidden, 0, secrets.token_hex(32)
        # Short, as Ray puts sockets there.
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="ray-")))
        script = "ip link set lo up && echo ready && exec sleep infinity"
        holder = self._start([*_APART, "sh", "-c", script], "ready", {})
        inside = ("--user", "--net", "--pid", "--mount", "--preserve-credentials")
        self._enter = ["nsenter", f"--target={_child(holder.pid)}", *inside]

    def command(self, *words, folder):
        """A command that runs in `folder`, on the head's machine."""
        own = (f"RAY_TMPDIR={self.folder}", f"RAY_AUTH_TOKEN={self._token}")
        # A shell's background job ignores SIGINT, and so would this command.
        options = (f"--chdir={folder}", "--unset=RAY_ADDRESS", "--default-signal=INT")
        return [*self._enter, "env", *options, *own, *words]

    def add_node(self, cpus, **variables):
        """Start a node, and return a function that kills all its processes at once."""
        self._count += 1
        is_head = self._count == 1
        head = ("--head", "--port=6379", "--include-dashboard=false", "--no-monitor")
        start = [
            *(sys.executable, "-m", "ray.scripts.scripts", "start", "--block"),
            *(head if is_head else [f"--address={ADDRESS}"]),
            *(f"--node-ip-address=127.0.0.{self._count + 1}", f"--num-cpus={cpus}"),
            *(f"--memory={4 << 30}", f"--object-store-memory={80 << 20}"),
            *(f"--min-worker-port={self._count}1000", f"--max-worker-port={self._count}1999"),
            *("--disable-usage-stats", "--include-log-monitor=false"),
        ]
        script = f"mount -t tmpfs none {shlex.quote(str(self._hidden))} && {shlex.join(start)}"
        apart = ["unshare", *(["--mount"] if is_head else _OWN_PROCESSES)]
        command = self.command(*apart, "sh", "-c", script, folder=self.folder)
        node = self._start(command, "Ray runtime started", _QUIET | variables)
        return lambda: os.kill(_child(node.pid), 9)

    def _start(self, command, ready, variables):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        own = {k: v for k, v in os.environ.items() if not k.startswith(("ANTHROPIC_", "OPENAI_"))}
        process = self.enter_context(subprocess.Popen(command, env=own | variables, **pipes))
        self.callback(process.kill)
        said = []
        for line in process.stdout:
            if ready in line:
                return process
            said.append(line)
        raise RuntimeError("".join(said))


def _child(pid):
    """The id of the only child of a process, as `unshare` and `nsenter` each fork one."""
    import psutil

    [child] = psutil.Process(pid).children()
    return child.pid
