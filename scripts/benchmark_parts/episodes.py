"""One worker on MiniWoB."""

import statistics
import sys
import time

from benchmark_parts.running import STEPS, TASKS, Pytest, peer, per_second, result_of

from pytest_webagent.bridge.interpreter import BROWSERGYM

TARGETS = {"on": 15, "off": 25}


def rates(options):
    """episodes a second with -n 1, after the first episode and with start-up"""
    started = time.time()
    plan = {"tasks": TASKS, "seeds": options.seeds, "steps": STEPS}
    theirs = result_of(peer(BROWSERGYM, "episodes", browser=options.browser, **plan))
    count = len(theirs["ends"])
    steady, whole = per_second(theirs["ends"]), count / (time.time() - started)
    yield f"{count} episodes of {len(STEPS)} steps"
    yield f"BrowserGym       {steady:5.2f}         with start-up {whole:5.2f}"
    for screenshots, target in TARGETS.items():
        run = Pytest(
            "-n1",
            tasks=",".join(TASKS),
            seeds=f"0-{options.seeds - 1}",
            agent="conftest:Steps",
            screenshots=screenshots,
            browser=options.browser,
        )
        if {f"{e['task']} {e['seed']}": e["goal"] for e in run.episodes} != theirs["goals"]:
            sys.exit("The two did not run the same episodes: their goals differ.")
        rate, overall = per_second(run.ends), count / run.seconds
        yield (
            f"screenshots {screenshots:4} {rate:5.2f} {rate / steady:5.1f}x  "
            f"with start-up {overall:5.2f} {overall / whole:5.1f}x  (target {target}x)"
        )


def start(options):
    """seconds from the command to the end of the first episode, with -n 1"""
    settings = {"tasks": "click-button", "agent": "conftest:Steps", "browser": options.browser}
    seconds = sorted(Pytest("-n1", **settings).ends[0] for _ in range(7))
    spread = f"{seconds[0]:.2f} to {seconds[-1]:.2f} in {len(seconds)} runs"
    yield f"{statistics.median(seconds):.2f}, from {spread}"
