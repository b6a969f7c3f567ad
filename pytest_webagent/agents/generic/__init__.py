"""The `generic` agent, modelled on AgentLab's GenericAgent."""
