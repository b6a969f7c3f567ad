"""The time that the gateway adds to a model call of an agent's process."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pytest_webagent.cassettes import Cassette
from pytest_webagent.cassettes.loopback import LoopbackServer
from pytest_webagent.core.spec import Spec
from pytest_webagent.models import load_model
from pytest_webagent.results.spend import Spend
from pytest_webagent.runner.call_log import CallLog
from pytest_webagent.runner.upstreams import ProviderUpstreams

EPISODES, CALLS = 10, 20
REPLY = {
    "model": "gpt-6-luna",
    "choices": [{"message": {"role": "assistant", "content": "click('12')"}}],
    "usage": {"prompt_tokens": 1000, "completion_tokens": 5},
}
# It takes turns between the provider and the gateway, so that both meet the same load.
CLIENT = """
import http.client, json, os, sys, time
from urllib.parse import urlsplit
urls = [urlsplit(url) for url in (sys.argv[1], os.environ["OPENAI_BASE_URL"])]
clients = [http.client.HTTPConnection(url.netloc) for url in urls]
headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
for call in range(int(sys.argv[2])):
    lines = range(int(sys.argv[3]) // 35)
    page = "".join(f"[{n:04}] link 'Item {call:03} of the shop'\\n" for n in lines)
    body = json.dumps({"model": "gpt-6-luna", "messages": [{"role": "user", "content": page}]})
    seconds = []
    for url, client in zip(urls, clients):
        started = time.perf_counter()
        client.request("POST", url.path + "/chat/completions", body.encode(), headers)
        response = client.getresponse()
        assert response.status == 200 and response.read()
        seconds.append(time.perf_counter() - started)
    print(json.dumps(seconds[1] - seconds[0]))
"""


def measure(_):
    """Milliseconds that the gateway adds to a call, with recording, pricing and the cost limit"""
    provider = LoopbackServer(lambda _, client: client.reply_json(200, REPLY))
    for size in (4_000, 40_000):
        added, cpu = {"rewrite": [], "none": []}, {"rewrite": [], "none": []}
        for _ in range(EPISODES):
            with tempfile.TemporaryDirectory() as folder:
                for mode, times in added.items():
                    seconds, used = _episode(provider.url, Path(folder), mode, size)
                    times += seconds
                    cpu[mode].append(1000 * used / CALLS)
        for name, (mode, times) in zip(("recording", "replaying"), added.items(), strict=True):
            tenths = [1000 * each for each in statistics.quantiles(times, n=10)]
            yield (
                f"{tenths[4]:.1f} {name} a prompt of {size // 1000} kB: the median of {len(times)}"
                f" calls, {tenths[0]:.1f} to {tenths[8]:.1f} for 80% of them,"
                f" and {statistics.median(cpu[mode]):.1f} of CPU  (target under 10)"
            )
    provider.close()
    yield f"at a load of {os.getloadavg()[0]:.1f}"


def _episode(url, folder, mode, size):
    """The seconds added to each call of a process, and the CPU seconds that we spent on all.

    The latter includes the stand-in provider's, and changes little with the machine's load.
    """
    model = load_model(Spec.parse("openai/gpt-6-luna,key_env=BENCHMARK_KEY"), base_url=url)
    os.environ["BENCHMARK_KEY"] = "sk-benchmark-0123456789"
    options = {"partial": folder / "partial.yaml", "upstreams": ProviderUpstreams(model, url)}
    log = CallLog(
        lambda **hooks: Cassette(folder / "calls.yaml", mode, **options, **hooks),
        Spend(folder, limit=100),
    )
    with log.listening(0):
        command = [sys.executable, "-Sc", CLIENT, url, str(CALLS), str(size)]
        started = time.process_time()
        printed = subprocess.check_output(command)
        used = time.process_time() - started
    log.cassette.save()
    assert len(log.calls) == CALLS
    return [json.loads(line) for line in printed.splitlines()], used
