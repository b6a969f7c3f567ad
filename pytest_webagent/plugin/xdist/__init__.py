"""All that the plugin knows of pytest-xdist: its processes, its files and its scheduler."""
