class Asker:
    """Its prompt holds no observation, so its cassette outlasts changes to those."""

    def __init__(self, model):
        self.model = model

    async def act(self, observation):
        reply = await self.model.complete(observation.goal)
        return f"send_msg_to_user({reply.text!r})"
