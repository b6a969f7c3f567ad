"""The worker's side. It may import upstream's packages, and of ours only what `serve` offers."""
