"""Browsers, contexts and tabs: finding, starting, reusing and watching them."""
