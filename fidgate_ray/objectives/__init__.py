"""Calling the user's objective, one evaluation at a time."""
