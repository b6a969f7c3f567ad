"""Carrying out an agent's actions on a live page."""
