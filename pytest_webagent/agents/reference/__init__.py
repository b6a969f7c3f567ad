"""The `reference` agent: a scripted solution for each MiniWoB task, and no model."""
