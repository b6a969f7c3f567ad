"""Record the pages of an episode, and replay its actions on a site that may have changed."""
