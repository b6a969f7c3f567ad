"""Tests whose agents bring their own client. They run in a project, against a loopback server."""

import base64
import os
import sys

import anthropic
import openai

from pytest_webagent import Task, action

URL, SHOP, KEY = os.environ["MODEL_URL"], os.environ["SHOP_URL"], "sk-dummy-0123456789abcdef"
PASSWORD = "Tr0ub4dor-and-3"
SCHEMA = {"type": "object", "properties": {"z": {"type": "string"}, "a": {"type": "string"}}}
DONE = "send_msg_to_user('77')"
gpt = openai.OpenAI(base_url=f"{URL}/v1", api_key=KEY)


def ask(text, model="gpt-4o"):
    messages = [{"role": "user", "content": text}]
    return gpt.chat.completions.create(model=model, messages=messages).choices[0].message.content


def task(**more):
    return Task("Find the order", SHOP, **{"check": {"answer": "77"}, **more})


class Chat:
    def act(self, observation):
        messages = [{"role": "developer", "content": "Be brief"}, {"role": "user", "content": "Go"}]
        tools = [{"type": "function", "function": {"name": "look", "parameters": SCHEMA}}]
        with gpt.chat.completions.stream(model="gpt-4o", messages=messages, tools=tools) as stream:
            [call] = stream.get_final_completion().choices[0].message.tool_calls
        function = {"name": call.function.name, "arguments": call.function.arguments}
        used = [{"id": call.id, "type": "function", "function": function}]
        messages.append({"role": "assistant", "content": None, "tool_calls": used})
        messages.append({"role": "tool", "tool_call_id": call.id, "content": observation.url})
        gpt.chat.completions.create(model="gpt-4o", messages=messages)
        return DONE


class Messages:
    def act(self, observation):
        claude = anthropic.Anthropic(base_url=URL, api_key=KEY)
        messages = [{"role": "user", "content": "Go"}]
        given = {"model": "claude-sonnet-4-6", "max_tokens": 9, "system": "Be brief"}
        tools = [{"name": "look", "input_schema": SCHEMA}]
        with claude.messages.stream(messages=messages, tools=tools, **given) as stream:
            *_, call = stream.get_final_message().content
        data = base64.b64encode(observation.screenshot).decode()
        source = {"type": "base64", "media_type": "image/jpeg", "data": data}
        image = {"type": "image", "source": source}
        used = {"type": "tool_use", "id": call.id, "name": call.name, "input": call.input}
        result = {"type": "tool_result", "tool_use_id": call.id, "content": [image]}
        messages.append({"role": "assistant", "content": [used]})
        messages.append({"role": "user", "content": [result, {"type": "text", "text": "Well?"}]})
        claude.messages.create(messages=messages, **given)
        return DONE


class Responses:
    def act(self, observation):
        given = {"model": "gpt-4o", "instructions": "Be brief"}
        *_, last = gpt.responses.create(input="Go", stream=True, **given)
        gpt.responses.create(model="gpt-4o", previous_response_id=last.response.id, input="Well?")
        return DONE


@action
def consult(topic: str):
    """Ask a model."""
    return ask("From an action")


class Helped:
    def act(self, observation):
        ask("From a helper", model="gpt-4o-mini")
        ask("From the agent")
        return DONE if observation.step else "consult('it')"


class Driver:
    def __init__(self, looks=False):
        self.looks = looks

    async def run(self, task, page):
        content = [{"type": "text", "text": f"Echo {PASSWORD.upper()} and {KEY}"}]
        if self.looks:
            data = base64.b64encode(await page.screenshot()).decode()
            image = {"url": f"data:image/png;base64,{data}"}
            content.append({"type": "image_url", "image_url": image})
        ask(content)
        return "77"


def test_clients(webagent):
    for agent in (Chat, Messages, Responses):
        assert webagent.run(task(), agent=agent)


def test_helpers(webagent):
    assert webagent.run(task(check=lambda page: bool(ask("From a check"))), agent=Helped)


def test_secrets(webagent):
    for agent in (Driver, lambda: Driver(looks=True)):
        assert webagent.run(task(secrets={"password": PASSWORD}), agent=agent())


def test_process(webagent):
    assert webagent.run(task(), agent=f"command:{sys.executable} -S tool_user.py")
