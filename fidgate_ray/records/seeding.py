"""The global random generators, which objectives draw from without being asked."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def seed_globals(seed: int) -> None:
    seed %= 2**32
    random.seed(seed)
    np.random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


@contextmanager
def globals_preserved() -> Iterator[None]:
    """Seeding inside this block leaves the caller's own random streams as they were."""
    torch = sys.modules.get("torch")
    python, numpy, tensors = (
        random.getstate(),
        np.random.get_state(),
        torch and torch.get_rng_state(),
    )
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
        if torch:
            torch.set_rng_state(tensors)
