"""Run AgentLab's and BrowserGym's agents unchanged. `worker/` runs in their environment."""
