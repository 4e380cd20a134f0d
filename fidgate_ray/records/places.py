"""Where runs are kept: in a directory, or at a storage URI."""

import os
import re
import secrets
import time

RUNS_FOLDER = "fidgate_runs"


def new_run_name(stem: str) -> str:
    plain = re.sub(r"\W+", "-", stem)[:40]
    return f"{plain}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


def is_remote(run_dir: str) -> bool:
    return "://" in run_dir


def without_secrets(text: str) -> str:
    """A URI may carry keys before its host."""
    return re.sub(r"://[^/\s]*:\S*@", "://", text)


def address_from_environment() -> str | None:
    """The dashboard that Ray's own variables name. RAY_ADDRESS may hold another kind of address."""
    addresses = (os.environ.get(name, "") for name in ("RAY_API_SERVER_ADDRESS", "RAY_ADDRESS"))
    return next((address for address in addresses if address.startswith("http")), None)
