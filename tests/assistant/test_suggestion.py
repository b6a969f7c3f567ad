import pytest

from pytest_webagent.assistant.suggestion import CheckFindingTask
from tests.support.episodes import play


@pytest.mark.parametrize(("path", "suggested"), [("/", {}), ("/cart", {"url": "/cart"})])
async def test_no_check_is_suggested_that_holds_at_the_start(launcher, site, path, suggested):
    site.page("/cart", "Shop")
    task = CheckFindingTask("Look around", site.page("/", "Shop"))

    class Walker:
        async def act(self, observation):
            return "send_msg_to_user('')" if observation.step else f"goto({site.url(path)!r})"

    await play(task, Walker, launcher=launcher)
    assert task.suggested == suggested
