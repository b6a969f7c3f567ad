"""The built-in benchmarks. Each implements `core.benchmark.Benchmark`, as a user's own does."""
