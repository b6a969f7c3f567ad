"""Serve the library's page on loopback. As a script, hand it a goal and save that as a task."""

import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HERE = Path(__file__).resolve().parent
GOAL = "Use send_msg_to_user to tell me when the library opens."
MODEL = "openai/HuggingFaceTB/SmolLM2-360M-Instruct,temperature=0,max_tokens=24"


@contextmanager
def serve(port=0):
    handler = partial(SimpleHTTPRequestHandler, directory=HERE / "site")
    with ThreadingHTTPServer(("127.0.0.1", port), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


if __name__ == "__main__":
    with serve(8771) as url, tempfile.TemporaryDirectory() as folder:
        run = [sys.executable, "-m", "pytest_webagent.cli", "run", GOAL, f"--url={url}"]
        flags = [f"--model={MODEL}", "--no-memory", "--timeout=600", "--save-task=tasks.yaml"]
        subprocess.run([*run, *flags], cwd=folder, check=True)
        shutil.copy(Path(folder, "tasks.yaml"), HERE)
        shutil.copytree(Path(folder, "cassettes"), HERE / "cassettes", dirs_exist_ok=True)
