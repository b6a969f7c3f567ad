import asyncio

from playwright.async_api import expect

from pytest_webagent.assistant.chat.conversation import Conversation
from pytest_webagent.assistant.goals import task_for
from pytest_webagent.assistant.settings import read_settings
from pytest_webagent.browser.pages.discovery import find_browser
from tests.support.browsing import on


async def test_the_person_answers_corrects_stops_and_approves(folder, shop):
    goals, thinking = [], asyncio.Queue()

    class Agent:
        async def act(self, observation):
            goals.append(observation.goal)
            message = observation.goal.partition("\n")[0]
            if message == "Buy a mug":
                return "send_msg_to_user('Which <b>colour</b>?')"
            if message in ("Red", "No, blue"):
                await thinking.put(message)
                await asyncio.Event().wait()
            return (
                "send_msg_to_user('Bought')" if observation.step else on("Place order")(observation)
            )

    settings = read_settings(
        {"agent": Agent, "browser": find_browser().address, "headed": False, "memory": False}
    )
    conversation = Conversation(settings, task_for("chat", shop.url()))
    async with conversation.opened():
        holding, page = asyncio.create_task(conversation.hold()), conversation.window.page

        async def say(text):
            await page.get_by_label("Message").fill(text)
            await page.keyboard.press("Enter")

        async def shows(selector, text):
            await expect(page.locator(selector).last).to_have_text(text, timeout=60_000)

        await say("Buy a mug")
        await shows(".agent", "Which <b>colour</b>?")
        for message in ("Red", "No, blue"):
            await say(message)
            assert await thinking.get() == message
        await page.get_by_role("button", name="Stop").click()
        await shows("#state", "Ready")
        await say("Go on")
        await page.get_by_role("button", name="Deny").click()
        await shows(".note", "That was not done. Say what to do instead.")
        assert shop.paths == ["/"]
        await say("Do it after all")
        await page.get_by_role("button", name="Allow").click()
        await shows(".agent", "Bought")
        await page.reload()
        await shows(".agent", "Bought")
        await page.close()
        await holding
    assert shop.paths == ["/", "/order"]
    assert goals[2].endswith(
        "The person said: Buy a mug\nYou said: Which <b>colour</b>?\nThe person said: Red"
    )
    endings = [result.ending for result in conversation.assistant.results]
    assert endings == ["answered", "cancelled", "cancelled", "not_approved", "answered"]
