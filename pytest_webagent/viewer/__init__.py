"""The viewer of runs: a page that opens from a file, or is served while its run goes on."""
