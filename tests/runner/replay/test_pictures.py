"""A self-driving agent whose requests hold the page only as a picture."""

from pytest_webagent import Image, Message


class Looker:
    def __init__(self, model):
        self.model = model

    async def run(self, task, page):
        picture = Image(await page.screenshot())
        return (await self.model.complete([Message("user", ["step 0", picture])])).text


async def test_an_answer_from_a_picture_is_not_replayed_once_its_text_has_changed(stage):
    def shop(price, time="10:00"):
        return f"<p>Opened at {time}</p><p>A mug costs {price}</p>"

    await stage.record(shop("12.50"), "12.50", agent=Looker)
    assert (await stage.replay(shop("12.50", "11:30"))).answer == "12.50"
    missed = await stage.replay(shop("14.00"))
    assert (missed.ending, missed.answer) == ("cassette_miss", None)
    assert "+ A mug costs 14.00" in missed.detail
    healed = await stage.heal(shop("14.00"), "14.00")
    assert (healed.replay, healed.answer) == ("healed", "14.00")
    assert (await stage.replay(shop("14.00"))).answer == "14.00"
