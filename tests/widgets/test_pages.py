import pytest

from tests.support.widgets import PAGES


@pytest.mark.parametrize("name", PAGES)
async def test_page_draws_its_controls(use, name):
    episode, _ = await use(name)
    assert len(episode.steps[0].observation.elements) > 1
