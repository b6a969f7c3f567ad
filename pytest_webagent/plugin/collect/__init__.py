"""Collection: which tests a run has, what each is run with, and in what order."""
