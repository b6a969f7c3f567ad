"""An agent for a very small model, which manages one click or one question if shown examples.

With a capable model, delete this file and `webagent_agent` in conftest.py to use the built-in one.
"""

from pytest_webagent import Message

DRAFT = "[2] heading 'Draft'\n[3] paragraph 'Words: 80'\n[5] button 'Save'\n[8] link 'Help'"
FORM = "[3] button 'Later'\n[4] button 'Send'"
DONE = "send_msg_to_user('Done')"
# Each is a page, a goal, the actions so far, and the right reply.
FIRST_STEPS = [
    (DRAFT, "What is the number of words?", "nothing", "send_msg_to_user('80')"),
    (DRAFT, 'Click on the "Help" link.', "nothing", "click('8')"),
    (FORM, 'Click on the "Send" button.', "nothing", "click('4')"),
    (DRAFT, 'Click on the "Save" button.', "nothing", "click('5')"),
]
LATER_STEPS = [
    ("[3] heading 'Help'", 'Click on the "Help" link.', "click('8')", DONE),
    ("[2] heading 'Saved'", 'Click on the "Save" button.', "click('5')", DONE),
]


def question(page, goal, done):
    return Message("user", f"Page:\n{page}\nGoal: {goal}\nDone so far: {done}")


class StoreAgent:
    def __init__(self, model):
        self.model, self.done = model, []

    async def act(self, observation):
        messages = [Message("system", "Reply with the next action on the page, and nothing else.")]
        for *example, answer in LATER_STEPS if self.done else FIRST_STEPS:
            messages += [question(*example), Message("assistant", answer)]
        done = "; ".join(self.done) or "nothing"
        messages.append(question(observation.tree, observation.goal, done))
        reply = await self.model.complete(messages)
        self.done.append(reply.text)
        return reply.text
