"""Keeps stdout for the answer."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import typer


@contextmanager
def working() -> Iterator[None]:
    """Sends whatever the work prints, from Python or from C, to stderr. Ctrl-C ends it cleanly."""
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    except KeyboardInterrupt as interrupt:
        print("\nStopped.", *getattr(interrupt, "__notes__", ()), file=sys.stderr)
        raise typer.Exit(130) from None
    finally:
        sys.stdout.flush()
        os.dup2(original, 1)
        os.close(original)


def answer(text: object, data: Any, *, as_json: bool) -> None:
    print(json.dumps(data, allow_nan=False) if as_json else text)
