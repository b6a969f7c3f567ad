"""The one application: build an episode from the settings, step it, retry it and watch it."""
