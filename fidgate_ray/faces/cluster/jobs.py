"""Ray's Jobs client, with errors of one line and this package sent along."""

import json
import logging
import os
import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray
from ray.exceptions import AuthenticationError
from ray.job_submission import JobSubmissionClient

import fidgate_ray
from fidgate_ray.faces.cluster import courier
from fidgate_ray.records.errors import ClusterError, StoreError
from fidgate_ray.records.places import without_secrets

LEFT_BEHIND = [".?*", "__pycache__", "fidgate_runs", "ray_results", "node_modules", "*.pem"]
_POLL_S = 0.1
_ERRAND_S = 300


class Jobs:
    def __init__(self, address: str) -> None:
        self.address = without_secrets(address if "://" in address else f"http://{address}")
        with self.explained():
            self.client = JobSubmissionClient(self.address)

    @contextmanager
    def explained(self) -> Iterator[None]:
        # Ray logs each upload, and would let these variables replace the address.
        others = {
            k: v
            for k, v in os.environ.items()
            if k not in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS")
        }
        # A study's data is often ignored by git, and Ray would leave it behind.
        others["RAY_RUNTIME_ENV_IGNORE_GITIGNORE"] = "1"
        disabled_before = logging.root.manager.disable
        logging.disable(logging.INFO)
        try:
            with patch.dict(os.environ, others, clear=True):
                yield
        except AuthenticationError:
            raise ClusterError(
                f"This machine has no token for {self.address}, or the cluster refused the token. "
                "Put the cluster's in RAY_AUTH_TOKEN or ~/.ray/auth_token, and set RAY_AUTH_MODE "
                "as the cluster has it: token or disabled."
            ) from None
        except OSError:
            raise ClusterError(
                f"No Ray cluster answers at {self.address}. Give the address of its dashboard, "
                "such as http://127.0.0.1:8265, and check that the tunnel to it is open."
            ) from None
        except (RuntimeError, ValueError) as error:
            if isinstance(error, ClusterError):
                raise
            cause = str(error).strip().splitlines()[-1]
            raise ClusterError(f"The request to {self.address} failed: {cause:.300}") from None
        finally:
            logging.disable(disabled_before)

    def start(
        self, module: str, arguments: Sequence[str], runtime_env: dict[str, Any], **job: Any
    ) -> str:
        package = str(Path(fidgate_ray.__file__).parent)
        excludes = [*LEFT_BEHIND, *runtime_env.get("excludes", ())]
        with self.explained():
            return str(
                self.client.submit_job(
                    entrypoint=shlex.join(["python", "-m", module, *arguments]),
                    runtime_env=runtime_env | {"py_modules": [package], "excludes": excludes},
                    **job,
                )
            )

    def wait(self, job_id: str, timeout_s: float) -> Any:
        """The job's details once it has ended, or None if the time runs out first."""
        deadline = time.monotonic() + timeout_s
        while True:
            with self.explained():
                details = self.client.get_job_info(job_id)
            if details.status.is_terminal():
                return details
            if time.monotonic() > deadline:
                return None
            time.sleep(_POLL_S)

    def errand(self, *arguments: str) -> Any:
        """The answer of one of the courier's functions, run on the head."""
        job_id = self.start(courier.__name__, arguments, {})
        details = self.wait(job_id, _ERRAND_S)
        if details is None:
            raise ClusterError(f"The head at {self.address} gave no answer in {_ERRAND_S} s.")
        with self.explained():
            _, mark, reply = self.client.get_job_logs(job_id).rpartition(f"\n{courier.MARK}")
            self.client.delete_job(job_id)
        if not mark:
            cause = (reply or details.message).strip().splitlines()[-1]
            raise ClusterError(
                f"The head cannot run fidgate_ray: {cause:.300}. Its `python` must be 3.11 or "
                f"later, with Ray {ray.__version__}."
            )
        answer = json.loads(reply.splitlines()[0])
        if "error" in answer:
            raise StoreError(answer["error"])
        return answer["answer"]
