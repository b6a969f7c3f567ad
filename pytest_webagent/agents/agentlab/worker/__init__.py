"""The code that runs in a bridged agent's own environment.

It may import AgentLab and BrowserGym, and those of our modules that need only the standard library.
"""
