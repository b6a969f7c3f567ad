"""An agent on the OpenAI Agents SDK. It has no browser code: its tools come over MCP."""

import asyncio
import os

from agents import Agent, Runner, set_default_openai_api, set_tracing_disabled
from agents.mcp import MCPServerStreamableHttp

set_tracing_disabled(True)  # The SDK would upload each run to OpenAI.
set_default_openai_api(os.environ.get("AGENT_API", "responses"))


async def main():
    address = {"url": os.environ["WEBAGENT_MCP_URL"], "timeout": 120}
    async with MCPServerStreamableHttp(address, client_session_timeout_seconds=120) as browser:
        agent = Agent(
            name="Web agent",
            instructions="Carry out the goal in the browser. Begin with observe.",
            model=os.environ["WEBAGENT_MODEL"],
            mcp_servers=[browser],
        )
        # The episode's own step limit ends the run.
        result = await Runner.run(agent, os.environ["WEBAGENT_GOAL"], max_turns=None)
    print(" ".join(result.final_output.split()))


asyncio.run(main())
