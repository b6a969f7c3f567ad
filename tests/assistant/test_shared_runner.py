"""`webagent run` has the retries, the watchdog and the settings of a pytest run."""

import time

import pytest

from pytest_webagent import InputError, run_goal
from pytest_webagent.cli import main
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop
from pytest_webagent.results.folder import RunFolder
from tests.support.browsing import on, scripted
from tests.support.site import Reply

Idle = scripted([])
Stuck = scripted(["scroll(0, 1)"] * 9)


def lose_the_provider(_):
    raise EpisodeStop(Ending.PROVIDER, "it is overloaded")


FailsAtOnce = scripted([lose_the_provider])
FailsAfterClicking = scripted([on("Cart"), lose_the_provider])


class Spins:
    async def act(self, observation):
        while True:
            time.sleep(0.01)  # noqa: ASYNC251


def attempts(result):
    return [(line.attempt, line.ending) for line in RunFolder(result.folder).attempts()]


def test_a_site_that_is_down_at_first_is_tried_again(folder, shop):
    url = shop.page("/shy", lambda _: Reply(status=503) if len(shop.paths) == 1 else "Hello")
    result = run_goal("Look", url, agent=f"{__name__}:Idle")
    assert result.answer == "done"
    assert attempts(result) == [(1, "site"), (2, "answered")]


@pytest.mark.parametrize(("agent", "count"), [("FailsAtOnce", 2), ("FailsAfterClicking", 1)])
def test_an_episode_is_retried_only_before_its_first_action(folder, shop, agent, count):
    result = run_goal("Look", shop.url(), agent=f"{__name__}:{agent}", retries=1)
    assert attempts(result) == [(number + 1, "provider") for number in range(count)]


def test_an_agent_that_blocks_the_event_loop_times_out(folder, shop):
    result = run_goal("Look", shop.url(), agent=f"{__name__}:Spins", timeout=1)
    assert attempts(result) == [(1, "timeout")]


def test_a_setting_of_episodes_is_a_flag_and_a_variable(folder, shop, monkeypatch):
    monkeypatch.setenv("PYTEST_WEBAGENT_TRACING", "on")
    flags = [f"--url={shop.url()}", f"--agent={__name__}:Stuck", "--loop-limit=5", "--out=run"]
    assert main(["run", "Look", *flags]) == 1
    [line] = RunFolder(folder / "run").records()
    assert (line.ending, line.steps) == ("loop", 6)
    assert len(list(folder.glob("run/**/trace.zip"))) == 1


@pytest.mark.parametrize("setting", [{"har": True}, {"tracing": "on"}, {"video": "on-failure"}])
def test_a_persons_own_browser_is_not_recorded(folder, shop, setting):
    with pytest.raises(InputError, match="would record your own tabs"):
        run_goal("Look", agent=f"{__name__}:Idle", cdp=shop.origin, **setting)
    assert not shop.paths
