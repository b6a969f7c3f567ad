"""Code that cannot be installed beside ours runs in a worker, in an interpreter of its own."""
