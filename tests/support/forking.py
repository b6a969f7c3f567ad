"""Start pytest by forking a process that has already imported the heavy libraries.

Those imports are most of a short run's time. The child is still a process of its own, with its own
folder, variables and exit, and it imports pytest_webagent itself.
"""

import atexit
import gc
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

_LIBRARIES = ("pytest", "execnet", "playwright.async_api", "yaml", "openai", "genai_prices")
_server = None


def run_pytest(arguments, stdout, stderr, timeout):
    """The exit code of `python -m pytest`, run in the current folder and environment."""
    global _server
    if _server is None:
        _server = subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd="/",
            env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
            text=True,
        )
        atexit.register(_server.communicate)
    order = {
        "arguments": [os.fspath(each) for each in arguments],
        "folder": str(Path.cwd()),
        "environment": dict(os.environ),
        "streams": [os.devnull, str(stdout), str(stderr)],
        "timeout": timeout,
    }
    print(json.dumps(order), file=_server.stdin, flush=True)
    code = int(_server.stdout.readline())
    if code == -signal.SIGALRM:
        raise TimeoutError(f"pytest {arguments} took over {timeout} s")
    return code


def _next_order():
    """It returns in each child, and never in the server."""
    while line := sys.stdin.readline():
        if (child := os.fork()) == 0:
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    os._exit(0)


def _become_pytest(arguments, folder, environment, streams, timeout):
    signal.alarm(timeout)
    for number, path in enumerate(streams):
        opened = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC if number else os.O_RDONLY)
        os.dup2(opened, number)
        os.close(opened)
    os.chdir(folder)
    paths = [folder, *filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))]
    os.environ.clear()
    os.environ.update(environment, PYTHONPATH=os.pathsep.join(paths))
    sys.path[:0], sys.argv[1:], tempfile.tempdir = paths, arguments, None
    runpy.run_module("pytest", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    for library in _LIBRARIES:
        import_module(library)
    gc.freeze()  # Or each child would walk, and so copy, all that it inherits.
    _become_pytest(**_next_order())
