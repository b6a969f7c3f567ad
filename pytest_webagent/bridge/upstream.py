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
# Its tool-use agent imports a name that later releases of anthropic lack.
AGENTLAB = Interpreter("agentlab", ("agentlab==0.4.2", "anthropic<1"))
