"""The process that imports what every local worker needs, once, and then forks the workers.

The workers share those imports' memory. Each is otherwise the process that xdist would start.
"""

import gc
import os
import signal
import socket
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from importlib.metadata import entry_points


def serve() -> None:
    """Import the modules named in the first argument, and fork a worker for each order.

    An order comes on standard input, a socket, as three pipes: the worker's input and output, and
    one that gets its process id and is closed when it has ended.
    """
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the workers' business.
    _preload(sys.argv[1].split())
    del sys.argv[1:]
    running: dict[int, int] = {}
    with socket.socket(fileno=os.dup(0)) as orders:
        while pipes := socket.recv_fds(orders, 1, 3)[1]:
            if (worker := os.fork()) == 0:
                break
            running[worker] = pipes.pop()
            with suppress(BrokenPipeError):
                os.write(running[worker], b"%d" % worker)
            _close(pipes)
        else:
            while running:
                os.close(running.pop(os.wait()[0]))
            os._exit(0)
    os.dup2(pipes[0], 0)
    os.dup2(pipes[1], 1)
    _close([*pipes, *running.values()])
    signal.signal(signal.SIGINT, on_interrupt)
    if line := sys.stdin.readline():  # execnet's start-up code, from the controller.
        exec(eval(line), vars(sys.modules["__main__"]))


def _preload(names: Iterable[str]) -> None:
    gc.disable()
    for name in names:
        with suppress(Exception):  # The worker that needs it will meet the fault itself.
            import_module(name)
    # pytest warns of a plugin that was imported before it could rewrite its asserts.
    for plugin in entry_points(group="pytest11"):
        packages = {plugin.name, plugin.module, plugin.module.partition(".")[0]}
        for file in (plugin.dist and plugin.dist.files) or ():
            packages.add(file.parts[0].removesuffix(".py"))
        for module in filter(None, map(sys.modules.get, packages)):
            module.__doc__ = f"{module.__doc__ or ''}\nPYTEST_DONT_REWRITE"
    gc.freeze()  # Or each worker's collector would write to, and so copy, all that it inherits.
    gc.enable()


def _close(descriptors: Iterable[int]) -> None:
    for each in descriptors:
        os.close(each)
