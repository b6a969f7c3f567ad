"""The environments of BrowserGym and AgentLab, which pin a Playwright older than ours."""

from pytest_webagent.bridge.interpreter import Interpreter

BROWSERGYM = Interpreter(
    "browsergym",
    (
        "browsergym-core==0.14.3",
        "browsergym-experiments==0.14.3",
        "browsergym-miniwob==0.14.3",
        "browsergym-workarena==0.5.3",
        "pandas",  # browsergym-experiments imports it, and does not ask for it.
    ),
)
AGENTLAB = Interpreter(
    "agentlab",
    (
        "agentlab==0.4.2",
        "anthropic<1",  # Its tool-use agent imports a name that later releases lack.
        # Their latest releases conflict, and pip gives up before it finds these, which agree.
        "browsergym==0.14.2",
        "datasets==2.14.4",
        "gradio==6.17.3",
        "huggingface-hub==0.36.2",
        "litellm==1.80.0",
        "transformers==4.57.6",
    ),
)
