"""Writing a run's episodes as tests that need neither this package nor a model."""
