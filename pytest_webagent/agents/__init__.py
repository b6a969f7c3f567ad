"""The built-in agents, and the code that builds and runs any agent."""
