"""Spaces, and the searchers that propose points in them."""
