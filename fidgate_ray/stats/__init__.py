"""Statistics over score matrices, as pure functions."""
