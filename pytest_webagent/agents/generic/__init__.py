"""An agent with a flag for each part of its prompt, as AgentLab's GenericAgent has."""
