"""Ray as a source of xdist workers. Only a run with `--webagent-ray` imports this folder."""
