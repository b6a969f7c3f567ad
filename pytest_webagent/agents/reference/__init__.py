"""The `reference` agent: a scripted solution for each MiniWoB task and FlightWoB site, and no model."""
