"""Eight episodes at a time, each waiting for a slow model."""

import contextlib
import json
import statistics
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
from benchmark_parts.running import STEPS, TASKS, Pytest, peer, per_second, result_of

from pytest_webagent.bridge.interpreter import AGENTLAB

WORKERS = 8
CALL_SECONDS = 1.0
MB = 2**20


class SlowModel(ThreadingHTTPServer):
    """Speaks Chat Completions. With `hold`, it answers only when that many calls are waiting."""

    request_queue_size = 64

    def __init__(self, hold=0, meanwhile=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.barrier = threading.Barrier(hold, meanwhile) if hold else None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        super().__exit__(*details)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.server.barrier:
            self.server.barrier.wait(300)
        else:
            time.sleep(CALL_SECONDS)
        # The agents list what they have done, so the reply is the first step that is not there.
        step = next((each for each in STEPS if each not in asked), STEPS[-1])
        message = {"role": "assistant", "content": f"<think>On.</think><action>{step}</action>"}
        reply = {"id": "1", "object": "chat.completion", "created": 0, "model": "slow"}
        reply["choices"] = [{"index": 0, "message": message, "finish_reason": "stop"}]
        reply["usage"] = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        body = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _run(model, browser, seeds):
    settings = {"tasks": ",".join(TASKS), "seeds": f"0-{seeds - 1}", "browser": browser}
    return Pytest(f"-n{WORKERS}", model="openai/slow", base_url=model.url, loop_limit=0, **settings)


def rate(options):
    """episodes a second with -n 8 and a model that takes 1 s a call"""
    with SlowModel() as model:
        run = _run(model, options.browser, options.seeds * 4)
    ideal, count = WORKERS / (len(STEPS) * CALL_SECONDS), len(run.ends)
    steady, whole = per_second(run.ends, WORKERS), count / run.seconds
    yield f"{count} episodes of {len(STEPS)} steps, so the ideal is {ideal:.2f}"
    yield f"after each worker's first {steady:.2f}, {steady / ideal:.0%}"
    yield f"with start-up             {whole:.2f}, {whole / ideal:.0%}  (target 85%)"


def memory(options):
    """MB (PSS) of all processes ÷ 8, while eight episodes wait for their model"""
    sizes = _sizes(lambda model: _run(model, options.browser, 5))
    yield f"first episode {statistics.median(sizes[: len(STEPS)]):.0f}  (target 180)"
    yield f"fifth episode {statistics.median(sizes[-len(STEPS) :]):.0f}"


def agentlab_memory(options):
    """the same for eight jobs of AgentLab, with one episode each"""
    yield f"{statistics.median(_sizes(lambda model: _agentlab_jobs(model, options.browser))):.0f}"


def _sizes(play):
    """The size at each call that all eight episodes wait for."""
    sizes = []

    def sample():
        total = 0
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                total += process.memory_full_info().pss
        sizes.append(total / MB / WORKERS)

    with SlowModel(hold=WORKERS, meanwhile=sample) as model:
        play(model)
    return sizes


def _agentlab_jobs(model, browser):
    """Without Ray, which would add to AgentLab's side."""
    settings = {"browser": browser, "steps": len(STEPS)}
    variables = {"OPENAI_BASE_URL": model.url}
    for job in [peer(AGENTLAB, "job", variables, task=task, **settings) for task in TASKS]:
        result_of(job)
