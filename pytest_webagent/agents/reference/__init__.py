"""The `reference` agent: scripted solutions for MiniWoB and FlightWoB, and no model."""
