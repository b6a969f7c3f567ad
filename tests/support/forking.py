"""Start Python by forking a server that has already imported the plugin and its libraries.

Those imports are most of a short run's time. A child is still a process of its own, with its own
folder, variables, streams and exit code. The workers of a child's `-n` are forked too.

Playwright's driver takes as long to load, so children take turns with two (driver.js), in which
each starts a browser of its own. A child that finds them busy, or has imported psutil and so may
look for its processes, starts its own driver.
"""

import asyncio
import atexit
import gc
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

_PACKAGE = Path(__file__).parents[2] / "pytest_webagent"
_PARTS = (
    *("browser", "cassettes", "core", "guards", "models", "plugin", "redaction", "results"),
    *("runner", "agents/reference", "benchmarks/miniwob", "benchmarks/taskfile"),
)
_LIBRARIES = (
    *("allure_pytest.plugin", "pytest_asyncio.plugin", "xdist.plugin", "xdist.dsession"),
    *("openai.resources", "genai_prices.data", "vcr.stubs.httpx_stubs", "pdb"),
    *("filelock", "httpcore2", "truststore", "anyio._backends._asyncio", "genai_prices.decompose"),
)
_LONGEST_ORDER = 200_000


class Forked:
    """Like a `Popen` of `python -m MODULE ...` or `python -c CODE`, with three file descriptors."""

    server = None
    """The socket that takes orders. A child inherits it."""

    def __init__(self, arguments, streams):
        order = {"arguments": [*map(os.fspath, arguments)], "folder": str(Path.cwd())}
        order["environment"] = dict(os.environ)
        Forked.server = Forked.server or _start_server()
        self._news, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
        with theirs:
            socket.send_fds(self.server, [json.dumps(order).encode()], [theirs.fileno(), *streams])
        self.pid, self.returncode, self._waiting = self._hear(120), None, threading.Lock()

    def wait(self, timeout=None):
        with self._waiting:
            if self.returncode is None:
                self.returncode = self._hear(timeout)
                self._news.close()
        return self.returncode

    def kill(self):
        if self.returncode is None and not select.select([self._news], [], [], 0)[0]:
            os.kill(self.pid, signal.SIGKILL)

    def _hear(self, timeout):
        self._news.settimeout(timeout)
        return int(self._news.recv(20))


def run_forked(arguments, stdout, stderr, timeout):
    """The exit code of Python with these arguments, in the current folder and environment."""
    with Path(os.devnull).open() as nothing, stdout.open("w") as out, stderr.open("w") as err:
        child = Forked(arguments, [each.fileno() for each in (nothing, out, err)])
    try:
        return child.wait(timeout)
    except BaseException:
        child.kill()
        child.wait()
        raise


def _start_server():
    ours, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
    with theirs:
        server = subprocess.Popen(
            [sys.executable, "-P", __file__, str(theirs.fileno()), str(ours.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno(), ours.fileno()],
            cwd="/",
            env={**os.environ, "PYTHONPATH": ""},
        )
    atexit.register(server.communicate)
    return ours


def _import_all():
    sys.path.insert(0, str(_PACKAGE.parent))
    for file in (file for part in _PARTS for file in sorted((_PACKAGE / part).rglob("*.py"))):
        parts = file.relative_to(_PACKAGE.parent).with_suffix("").parts
        import_module(".".join(parts).removesuffix(".__init__"))
    del sys.path[0]
    for name in _LIBRARIES:
        import_module(name)
    for name in import_module("_pytest.config").default_plugins:
        import_module(f"_pytest.{name}")
    # pytest reads every installed package's entry points again for each plugin that it loads.
    metadata = import_module("importlib.metadata")
    read = cache(
        lambda path, original=metadata.Distribution.entry_points.fget: original(
            metadata.PathDistribution(path)
        )
    )
    metadata.PathDistribution.entry_points = property(lambda self: read(self._path))
    metadata.entry_points()


def _fork_workers_too():
    gateways = import_module("execnet.gateway_io")
    real = gateways.Popen2IOMaster.__init__

    def start(self, arguments, execmodel):
        if arguments[:3] != [sys.executable, "-u", "-c"]:
            return real(self, arguments, execmodel)
        (its_input, to_it), (from_it, its_output) = os.pipe(), os.pipe()
        self.popen = Forked(arguments[2:], [its_input, its_output, 2])
        os.close(its_input)
        os.close(its_output)
        return gateways.Popen2IO.__init__(
            self, os.fdopen(to_it, "wb"), os.fdopen(from_it, "rb"), execmodel
        )

    def start_server(arguments, orders):
        with Path(os.devnull).open("w") as nothing:
            return Forked(arguments, [orders, nothing.fileno(), 2])

    gateways.Popen2IOMaster.__init__ = start
    import_module("pytest_webagent.plugin.xdist.forking")._start_server = start_server


def _share_a_driver():
    """Start a driver that children try before any earlier one. It ends with its standard input."""
    node, cli = import_module("playwright._impl._driver").compute_driver_executable()
    address = f"{tempfile.mkdtemp(prefix='driver-')}/socket"
    real = asyncio.create_subprocess_exec

    async def start(*command, **options):
        if command == (node, cli, "run-driver") and "psutil" not in sys.modules:
            with suppress(OSError):
                reader, writer = await asyncio.open_unix_connection(address)
                order = {"folder": str(Path.cwd()), "environment": options["env"]}
                writer.write(json.dumps(order).encode() + b"\n")
                if await reader.read(1):
                    return SimpleNamespace(stdin=writer, stdout=reader, communicate=reader.read)
                writer.close()
        return await real(*command, **options)

    asyncio.create_subprocess_exec = start
    script = Path(__file__).with_name("driver.js")
    return subprocess.Popen([node, script, cli, address], stdin=subprocess.PIPE)


def _reap(*_):
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _next_order(orders):
    """Return in each child, and never in the server, which ends with its standard input."""
    signal.signal(signal.SIGCHLD, _reap)
    while orders in select.select([orders, sys.stdin], [], [])[0]:
        order, (news, *streams), *_ = socket.recv_fds(orders, _LONGEST_ORDER, 4)
        if os.fork() == 0:  # This process only reports the child's id and exit code.
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            if (child := os.fork()) == 0:
                os.close(news)
                return {**json.loads(order), "streams": streams}
            try:
                os.write(news, b"%d" % child)
                for each in streams:
                    os.close(each)
                os.write(news, b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
            finally:
                os._exit(0)
        for each in (news, *streams):
            os.close(each)
    os._exit(0)


def _become(arguments, folder, environment, streams):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    paths = [folder, *filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))]
    os.environ.clear()
    os.environ.update(environment, PYTHONPATH=os.pathsep.join(paths))
    flag, program, *sys.argv[1:] = arguments
    sys.path[:0], tempfile.tempdir = paths, None
    sys.modules["xdist.plugin"]._sys_path[:] = sys.path  # xdist notes it on import, for workers.
    if flag == "-m":
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        sys.modules["__main__"] = main = type(sys)("__main__")
        exec(program, vars(main))


if __name__ == "__main__":
    gc.disable()
    _orders, Forked.server = (socket.socket(fileno=int(each)) for each in sys.argv[1:])
    Forked.server.set_inheritable(False)
    _import_all()
    _fork_workers_too()
    _drivers = [_share_a_driver(), _share_a_driver()]  # Enough for `-n2`.
    # Or each child would walk, and so copy, all that it inherits.
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    _order = _next_order(_orders)
    _orders.close()
    for _driver in _drivers:
        _driver.stdin.close()
    _code = 0
    try:
        _become(**_order)
    except SystemExit as _exit:
        _code = _exit.code or 0
    # What Python does at its exit, but for freeing all that the child has inherited.
    threading._shutdown()
    atexit._run_exitfuncs()
    for _stream in (sys.stdout, sys.stderr):
        if not _stream.closed:
            _stream.flush()
    os._exit(_code)
