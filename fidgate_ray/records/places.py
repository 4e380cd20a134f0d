"""Where runs and their outputs are kept: in a directory, or at a storage URI."""

import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fidgate_ray.records.errors import UsageError

RUNS_FOLDER = "fidgate_runs"


def new_run_name(stem: str) -> str:
    plain = re.sub(r"\W+", "-", stem)[:40]
    return f"{plain}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


def is_remote(run_dir: str) -> bool:
    return "://" in run_dir


def without_secrets(text: str) -> str:
    """A URI may carry keys before its host."""
    return re.sub(r"://[^/\s]*:\S*@", "://", text)


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """An output's path, with its folder made. A failure to write it becomes a plain error."""
    target = Path(path).expanduser()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield target
    except OSError as error:
        raise UsageError(f"Cannot write {target}: {error}. Give another path.") from error


def address_from_environment() -> str | None:
    """The dashboard that Ray's own variables name. RAY_ADDRESS may hold another kind of address."""
    addresses = (os.environ.get(name, "") for name in ("RAY_API_SERVER_ADDRESS", "RAY_ADDRESS"))
    return next((address for address in addresses if address.startswith("http")), None)
