"""The base of the benchmarks whose sites the user hosts, with tasks in WebArena's format."""
