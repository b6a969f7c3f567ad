"""browser-use as a command agent, with its own loop, prompts and model client."""

import asyncio
import json
import os

# browser-use reads these as it is imported. A test run has no business calling home.
os.environ.update(
    ANONYMIZED_TELEMETRY="false",
    BROWSER_USE_CLOUD_SYNC="false",
    BROWSER_USE_VERSION_CHECK="false",
    BROWSER_USE_DISABLE_EXTENSIONS="1",
)

from browser_use import Agent, BrowserSession, ChatOpenAI


async def main():
    browser = BrowserSession(
        cdp_url=os.environ["WEBAGENT_CDP_URL"],
        keep_alive=True,  # The page is graded afterwards.
        no_viewport=True,  # The task has set one.
    )
    agent = Agent(
        os.environ["WEBAGENT_GOAL"],
        ChatOpenAI(os.environ["WEBAGENT_MODEL"], temperature=None, frequency_penalty=None),
        browser_session=browser,
        available_file_paths=json.loads(os.environ["WEBAGENT_FILES"]),
        directly_open_url=False,  # The task's page is open already.
        use_judge=False,
    )
    history = await agent.run(max_steps=int(os.environ["WEBAGENT_MAX_STEPS"]))
    await browser.stop()
    if history.final_result() is None:  # browser-use swallows its errors.
        raise SystemExit("\n".join(filter(None, history.errors())))
    print(" ".join(history.final_result().split()))


asyncio.run(main())
