"""A step on the applications of WebArena-Infinity."""

import statistics

from benchmark_parts.running import STEPS, Pytest, peer, result_of, served

from pytest_webagent.bridge.interpreter import BROWSERGYM

APPLICATIONS = ("gitlab-plan-and-track", "gmail", "xero-invoicing")


def measure(options):
    """seconds from an action to the next observation, the median of nine"""
    if options.infinity is None:
        yield "not measured: name a clone of WebArena-Infinity with --infinity"
        return
    for name in APPLICATIONS:
        with served(options.infinity / "apps" / name) as url:
            plan = {"url": url, "steps": STEPS * 3}
            theirs = result_of(peer(BROWSERGYM, "steps_on", browser=options.browser, **plan))
        run = Pytest(
            "-n1",
            benchmark="webarena-infinity",
            data=options.infinity.absolute(),
            tasks=",".join(f"{name}/task_e{number}" for number in (1, 2, 3)),
            agent="conftest:Steps",
            actions="all",
            browser=options.browser,
        )
        slow, ours = statistics.median(theirs["seconds"]), statistics.median(run.step_seconds)
        yield f"{name:22} BrowserGym {slow:.2f}, ours {ours:.2f}, {slow / ours:.1f}x  (target 5x)"
