"""Finds a Ray to run on, and starts a private one if there is none."""

import atexit
import logging
import os
import secrets
from unittest.mock import DEFAULT, patch

import ray
from ray._private import ray_constants
from ray._private.authentication.authentication_token_setup import AuthenticationTokenLoader
from ray._private.node import Node

from fidgate_ray.records.errors import ClusterError

_PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Every listener binds to 127.0.0.1.
    "RAY_USAGE_STATS_ENABLED": "0",
}
_embedded_driver: str | None = None


def is_embedded() -> bool:
    return bool(
        ray.is_initialized() and ray.get_runtime_context().get_worker_id() == _embedded_driver
    )


def connect() -> None:
    """A Ray that is started here stays up for later studies, and ends with this process."""
    if ray.is_initialized():
        return
    if address := os.environ.get("RAY_ADDRESS"):
        try:
            ray.init(logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            raise ClusterError(
                f"Cannot join the Ray cluster at RAY_ADDRESS={address}: "
                f"{str(error).splitlines()[0]} Unset RAY_ADDRESS to run on this machine."
            ) from error
    else:
        _start_embedded()


def _start_embedded() -> None:
    global _embedded_driver
    if not AuthenticationTokenLoader.instance().has_token(ignore_auth_mode=True):
        # Otherwise Ray writes one into the home directory, and logs that it did. It stays set,
        # because Ray remembers it for any later cluster of this process.
        os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
    # Ray reads these two at import, which may have happened before ours.
    as_if_imported_later = patch.multiple(
        ray_constants, ENABLE_RAY_CLUSTER=False, RAY_ENABLE_UV_RUN_RUNTIME_ENV=False
    )
    # With no dashboard, the API server only gathers usage stats, and asks cloud metadata addresses
    # who hosts it even when they are off. The two monitors serve an autoscaler and log streaming.
    no_services = patch.multiple(
        Node, start_api_server=DEFAULT, start_monitor=DEFAULT, start_log_monitor=DEFAULT
    )
    # A minimal node agent, as without the dashboard's packages, starts and stops 1.5 s sooner.
    minimal = patch("ray._private.utils.get_dashboard_dependency_error")
    # That listener prints Ray's guesses at why a worker died. The trial's reason says what we know.
    no_guesses = patch("ray._private.worker.listen_error_messages")
    with patch.dict(os.environ, _PRIVATE), as_if_imported_later, no_services, minimal, no_guesses:
        ray.init(
            address="local",
            include_dashboard=False,
            logging_level=logging.ERROR,
            log_to_driver=False,
        )
    _embedded_driver = ray.get_runtime_context().get_worker_id()
    atexit.register(_stop_embedded)


def _stop_embedded() -> None:
    """Ray's own exit hook would first sleep, waiting for logs that are not streamed."""
    if is_embedded():
        ray.shutdown()
