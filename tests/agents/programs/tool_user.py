"""A command agent on the standard library alone. Its model names an MCP tool at each step."""

import json
import os
import sys
import urllib.request


def post(url, content, key=""):
    headers = {"content-type": "application/json", "authorization": f"Bearer {key}"}
    request = urllib.request.Request(url, json.dumps(content).encode(), headers)
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def tool(name, **arguments):
    params = {"name": name, "arguments": arguments}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    return post(os.environ["WEBAGENT_MCP_URL"], message)["result"]["content"][0]["text"]


def ask(text):
    body = {"model": "gpt-6-luna", "messages": [{"role": "user", "content": text}]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    return post(url, body, os.environ["OPENAI_API_KEY"])["choices"][0]["message"]["content"]


if __name__ == "__main__":
    page = tool("observe")
    while (reply := ask(f"{os.environ['WEBAGENT_GOAL']}\n{page}")).startswith("{"):
        print("thinking", file=sys.stderr)
        page = tool(**json.loads(reply))
    print(f"Not the answer\n{reply}\n")
