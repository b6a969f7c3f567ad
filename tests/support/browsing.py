"""Drive a page as an agent would: by what an observation shows."""

from datetime import datetime

from pytest_webagent.core.actions import Action

NOON = datetime(2031, 5, 6, 12)


def find(observation, name=None, role=None):
    """The first element with that name and role."""
    for element in observation.elements:
        if name in (None, element.name) and role in (None, element.role):
            return element
    raise AssertionError(f"no {role or 'element'} named {name!r} in:\n{observation.tree}")


class Visit:
    """A Session, and the last thing that was seen in it."""

    def __init__(self, session):
        self.session = session
        self.snapshot = None

    @property
    def page(self):
        return self.session.page

    @property
    def seen(self):
        return self.snapshot.observation

    @property
    def tree(self):
        return self.seen.tree

    def find(self, name=None, role=None):
        return find(self.seen, name, role)

    def id(self, name=None, role=None):
        return self.find(name, role).id

    async def look(self, screenshot=False, **options):
        self.snapshot = await self.session.observe(screenshot=screenshot, **options)
        return self.seen

    async def do(self, action, /, *args, **kwargs):
        """Perform an action, then look."""
        await self.session.perform(Action(action, *args, **kwargs))
        return await self.look()

    async def on(self, name, action, /, *args, **kwargs):
        """Perform an action on the element of that name, then look."""
        return await self.do(action, self.id(name), *args, **kwargs)

    async def click(self, name):
        return await self.on(name, "click")


def scripted(steps):
    """An agent class. A step is a reply, or a function from the observation to one."""

    class Scripted:
        async def act(self, observation):
            if observation.step >= len(steps):
                return "send_msg_to_user('done')"
            step = steps[observation.step]
            return step(observation) if callable(step) else step

    return Scripted


def on(name, action="click", /, *args):
    """A step that acts on the element of that name."""
    return lambda observation: Action(action, find(observation, name).id, *args)
