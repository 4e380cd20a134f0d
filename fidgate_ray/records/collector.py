"""Keeps Python's garbage collector from walking the whole heap while trials are made in bulk."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_YOUNG_OBJECTS = 100_000  # More than the trials between two saves hold, so those die young.


@contextmanager
def rare_collections() -> Iterator[None]:
    """Saves a quarter of the time. Not for around an objective, whose garbage may be large."""
    young, *older = gc.get_threshold()
    if not 0 < young < _YOUNG_OBJECTS:
        yield  # The user, or a run in another thread, has seen to it.
        return
    gc.set_threshold(_YOUNG_OBJECTS, *older)
    try:
        yield
    finally:
        gc.set_threshold(young, *older)
