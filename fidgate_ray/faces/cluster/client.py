"""Submit runs to a cluster, follow them, stop them and bring them back."""

import base64
import io
import math
import os
import re
import secrets
import zipfile
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from fidgate_ray.faces.cli.arguments import checked_arguments
from fidgate_ray.faces.cluster.delivery import delivery, fetch_stored
from fidgate_ray.faces.cluster.jobs import Jobs
from fidgate_ray.records.errors import ClusterError, UsageError
from fidgate_ray.records.places import (
    RUNS_FOLDER,
    address_from_environment,
    is_remote,
    new_run_name,
    without_secrets,
)
from fidgate_ray.store import database
from fidgate_ray.store.mirror import Remote, read_run

DEFAULT_ADDRESS = "http://127.0.0.1:8265"
_RUN = "fidgate_run"
_STOP_GRACE_S = 30


class Cluster:
    """A Ray cluster, by the address of its dashboard.

    A run is known by its `run_dir`: a name (kept under ~/fidgate_runs on the head), an absolute
    path on the head, or a storage URI. Submitting the same one again resumes it.
    """

    def __init__(self, address: str | None = None) -> None:
        self._jobs = Jobs(address or address_from_environment() or DEFAULT_ADDRESS)

    def submit(
        self,
        command: str,
        target: str | os.PathLike[str] | None = None,
        *,
        run_dir: str | None = None,
        requirements: str | os.PathLike[str] | None = None,
        working_dir: str | os.PathLike[str] | None = None,
        exclude: Sequence[str] = (),
        **options: Any,
    ) -> str:
        """Start `fidgate COMMAND TARGET` with `options` as a job. Returns the run's `run_dir`."""
        study = os.fspath(target or "")
        environment: dict[str, Any] = {"excludes": list(exclude)}
        if study and not study.startswith("synthetic:"):
            folder, study = _study_files(Path(study), working_dir)
            environment["working_dir"] = str(folder)
            environment["excludes"] += [f"/{v.parent.name}" for v in folder.glob("*/pyvenv.cfg")]
            beside = folder / "requirements.txt"
            requirements = requirements or (beside if beside.exists() else None)
        arguments = checked_arguments(command, study or None, options)
        run = os.fspath(run_dir or new_run_name(Path(study or command).stem))
        if any(not job.status.is_terminal() for job in self._jobs_of(run)):
            raise ClusterError(f"A job is already running {without_secrets(run)}. Stop it first.")
        if packages := _listed(requirements) + self._jobs.errand("missing", *_own_requirements()):
            environment["pip"] = packages
        environment["env_vars"] = {
            # Not an argument: Ray logs the command, and a URI can hold keys.
            "FIDGATE_RUN_DIR": _location(run),
            "RAY_JOB_STOP_WAIT_TIME_S": str(_STOP_GRACE_S),
        }
        self._jobs.start(
            "fidgate_ray",
            arguments,
            environment,
            submission_id=f"fidgate-{command}-{secrets.token_hex(4)}",
            metadata={_RUN: without_secrets(run), "command": command},
        )
        return run

    def runs(self) -> list[dict[str, Any]]:
        """The latest job of each run that this cluster knows."""
        latest = {job.metadata[_RUN]: job for job in self._jobs_of(None)}
        return [_job_facts(job) for job in latest.values()]

    def status(self, run_dir: str) -> dict[str, Any]:
        """The latest job's status, with the run's phase, gate, best score so far and spend."""
        jobs = self._jobs_of(run_dir)
        if not is_remote(run_dir):
            overview = self._jobs.errand("overview", _location(run_dir))
        elif jobs and not Remote(run_dir).holds(database.FILE_NAME):
            overview = None
        else:
            overview = database.overview(read_run(run_dir).connection)
        if overview is None:
            return _job_facts(self._latest_job(run_dir))
        if overview["state"] == "running" and jobs and jobs[-1].status.is_terminal():
            overview |= {"state": "interrupted", "phase": "done"}
        job = _job_facts(jobs[-1]) if jobs else {"run_dir": without_secrets(run_dir)}
        return {**job, **overview}

    def logs(self, run_dir: str) -> str:
        """What the run's latest job has printed."""
        job = self._latest_job(run_dir)
        with self._jobs.explained():
            return str(self._jobs.client.get_job_logs(job.submission_id) or job.message or "")

    def follow(self, run_dir: str) -> Iterator[str]:
        """The latest job's output as it comes, until the job ends."""
        job_id, shown, has_ended = self._latest_job(run_dir).submission_id, 0, False
        while not has_ended:
            has_ended = self._jobs.wait(job_id, 1.0) is not None
            with self._jobs.explained():
                text = self._jobs.client.get_job_logs(job_id)
            yield text[shown:]
            shown = len(text)

    def wait(self, run_dir: str, timeout_s: float = math.inf) -> None:
        """Return when the latest job has ended. Raises ClusterError if it failed."""
        job = self._jobs.wait(self._latest_job(run_dir).submission_id, timeout_s)
        if job is None:
            raise ClusterError(
                f"{without_secrets(run_dir)} is still running after {timeout_s:g} s."
            )
        if job.status == "FAILED":
            cause = (job.message or "no message").strip().splitlines()[-1]
            raise ClusterError(f"The job failed: {cause:.500} (`fidgate logs` has more.)")

    def stop(self, run_dir: str) -> None:
        """Returns once the run has saved its work and its job has ended."""
        job_id = self._latest_job(run_dir).submission_id
        with self._jobs.explained():
            self._jobs.client.stop_job(job_id)
        if self._jobs.wait(job_id, 2 * _STOP_GRACE_S) is None:
            raise ClusterError(f"Job {job_id} was told to stop, and has not yet. Check its status.")

    def fetch(self, run_dir: str, to: str | os.PathLike[str] | None = None) -> Path:
        """Copy a run, finished or not, into a local directory that `fg.load` reads."""
        if is_remote(run_dir):
            return fetch_stored(run_dir, to)
        content = base64.b64decode(self._jobs.errand("archive", _location(run_dir)))
        with (
            zipfile.ZipFile(io.BytesIO(content)) as bundle,
            delivery(run_dir, to) as (scratch, folder),
        ):
            bundle.extractall(scratch)
        return folder

    def _jobs_of(self, run_dir: str | None) -> list[Any]:
        with self._jobs.explained():
            jobs = self._jobs.client.list_jobs()
        ours = [job for job in jobs if job.submission_id and _RUN in (job.metadata or {})]
        wanted = [j for j in ours if not run_dir or j.metadata[_RUN] == without_secrets(run_dir)]
        return sorted(wanted, key=lambda job: job.start_time or 0)

    def _latest_job(self, run_dir: str) -> Any:
        if jobs := self._jobs_of(run_dir):
            return jobs[-1]
        raise ClusterError(
            f"{self._jobs.address} has no job for {without_secrets(run_dir)}. "
            "`fidgate status` lists its runs."
        )


def _location(run_dir: str) -> str:
    """A job's working directory vanishes with it, so a relative path would lose the run."""
    is_fixed = is_remote(run_dir) or run_dir.startswith(("/", "~"))
    return run_dir if is_fixed else f"~/{RUNS_FOLDER}/{run_dir}"


def _job_facts(job: Any) -> dict[str, Any]:
    return {
        "run_dir": job.metadata[_RUN],
        "command": job.metadata["command"],
        "job_id": job.submission_id,
        "job_status": job.status.value,
    }


def _study_files(file: Path, working_dir: str | os.PathLike[str] | None) -> tuple[Path, str]:
    if not file.is_file():
        raise UsageError(f"{file} does not exist. Give a Python file that defines `study`.")
    folder = Path(working_dir or file.parent).resolve()
    inside = file.parent.resolve() / file.name
    if not inside.is_relative_to(folder):
        raise UsageError(f"{file} is outside the working_dir {folder}, so it would not be sent.")
    return folder, f"./{inside.relative_to(folder).as_posix()}"


def _listed(requirements: str | os.PathLike[str] | None) -> list[str]:
    """The user's requirements, less this package: it travels with the job."""
    try:
        lines = (
            Path(requirements).read_text(encoding="utf-8-sig").splitlines() if requirements else []
        )
    except OSError as error:
        raise UsageError(f"Cannot read the requirements: {error}.") from None
    return [
        line.strip() for line in lines if not re.match(r"\s*(#|$|fidgate[-_]ray\b)", line, re.I)
    ]


def _own_requirements() -> list[str]:
    """Without the extras, and without Ray, which has to be the cluster's own."""
    required = metadata.requires("fidgate_ray") or []
    return [each for each in required if "extra ==" not in each and not re.match(r"ray\b", each)]
