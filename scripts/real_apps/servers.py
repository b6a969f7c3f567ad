"""Install each application, and serve it on loopback from a folder."""

import os
import socket
import subprocess
import sys
import time
import venv
from contextlib import contextmanager
from pathlib import Path

VERSIONS = {"django": "5.2.20", "datasette": "0.65.7", "jupyterlab": "4.7.0"}
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
START_SECONDS = 180


def python_with(package, version=None):
    """The Python of an environment that has the package, by default in its pinned version."""
    version = version or VERSIONS[package]
    name = package if version == VERSIONS[package] else f"{package}-{version}"
    env = CACHE / "pytest-webagent" / "real-apps" / name
    python = env / "bin" / "python"
    installed = {path.stem.lower() for path in env.glob("lib/*/site-packages/*.dist-info")}
    if f"{package}-{version}" not in installed:
        venv.create(env, symlinks=True)
        pip = [sys.executable, "-m", "pip", "--python", python]
        subprocess.run([*pip, "install", "--quiet", f"{package}=={version}"], check=True)
    return python


@contextmanager
def serving(python, arguments, folder, **variables):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command, log = [python, *arguments.format(port=port).split()], folder / ".server.log"
    env = {"PATH": f"{python.parent}{os.pathsep}{os.defpath}", "HOME": str(folder), **variables}
    with log.open("w") as out:
        server = subprocess.Popen(command, cwd=folder, env=env, stdout=out, stderr=out)
    try:
        deadline = time.monotonic() + START_SECONDS
        while not listens(port):
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait()


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def django(folder, password, version=None, **additions):
    """Serve a new project whose superuser is ada. `additions` are code to append, by module."""
    python = python_with("django", version)
    env = {"DJANGO_SUPERUSER_PASSWORD": password}

    def run(arguments):
        command = [python, *arguments.split()]
        subprocess.run(command, cwd=folder, env=env, check=True, stdout=subprocess.DEVNULL)

    run("-m django startproject project .")
    for module, code in additions.items():
        with (folder / "project" / f"{module}.py").open("a") as file:
            file.write(code)
    run("manage.py migrate")
    run("manage.py createsuperuser --noinput --username ada --email ada@example.com")
    return serving(python, "manage.py runserver --noreload 127.0.0.1:{port}", folder)


def datasette(folder):
    """Serve the folder's shop.db."""
    return serving(python_with("datasette"), "-m datasette shop.db -p {port}", folder)


def jupyterlab(folder, token):
    """Serve the folder's files."""
    arguments = """-m jupyterlab --no-browser --allow-root --ip=127.0.0.1 --port={port}
        --ServerApp.port_retries=0 --LabApp.news_url=None --LabApp.extension_manager=readonly
        --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"""
    return serving(python_with("jupyterlab"), arguments, folder, JUPYTER_TOKEN=token)
