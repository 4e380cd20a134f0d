"""The commands that operate runs on a cluster: submit, status, logs, stop and fetch."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import fidgate_ray
from fidgate_ray.faces.cli import options as o
from fidgate_ray.faces.cli.arguments import parsed_options
from fidgate_ray.faces.cli.output import answer, working
from fidgate_ray.records.places import (
    RUNS_FOLDER,
    address_from_environment,
    is_remote,
    without_secrets,
)
from fidgate_ray.store import database

Run = Annotated[str, Argument(help="The run's --run-dir, as `submit` printed it.")]


def submit(
    context: Context,
    address: o.Address = None,
    requirements: Annotated[
        Path | None, Option(help="A pip requirements file. [default: the one beside the study]")
    ] = None,
    working_dir: Annotated[
        Path | None, Option(help="The folder to send. [default: the study's]")
    ] = None,
    exclude: Annotated[list[str] | None, Option(help="A pattern not to send. Repeatable.")] = None,
    wait: Annotated[bool, Option("--wait", help="Show the job's output until it ends.")] = False,
    json: o.Json = False,
) -> None:
    """Run tune, calibrate or replay as a job: fidgate submit tune study.py --num-samples 500"""
    command, *words = context.args or [""]
    options = parsed_options(command, words)
    with working():
        cluster = fidgate_ray.Cluster(address)
        run = cluster.submit(
            command,
            requirements=requirements,
            working_dir=working_dir,
            exclude=exclude or (),
            **options,
        )
        if wait:
            sys.stderr.writelines(cluster.follow(run))
            cluster.wait(run)
    answer(without_secrets(run), {"run_dir": without_secrets(run)}, as_json=json)


def status(
    run: Annotated[str | None, Argument(help="Left out, every run is listed.")] = None,
    address: o.Address = None,
    json: o.Json = False,
) -> None:
    """A run's phase, gate, best score so far and spend. Without a cluster, of local runs."""
    is_here = run is not None and database.holds_run(run)
    with working():
        if address or (address_from_environment() and not is_here):
            cluster = fidgate_ray.Cluster(address)
            found = [cluster.status(run)] if run else cluster.runs()
        else:
            stored = sorted(Path(RUNS_FOLDER).glob(f"*/{database.FILE_NAME}"))
            found = [
                _overview(each) for each in ([run] if run else [str(f.parent) for f in stored])
            ]
    text = "\n".join(map(_described, found)) or "There are no runs."
    answer(text, found[0] if run else {"runs": found}, as_json=json)


def _overview(run: str) -> dict[str, Any]:
    if is_remote(run):
        from fidgate_ray.store.mirror import read_run

        return {"run_dir": without_secrets(run)} | database.overview(read_run(run).connection)
    with database.reading(run) as source:
        return {"run_dir": run} | database.overview(source)


def _described(run: dict[str, Any]) -> str:
    parts = [f"job {run['job_status'].lower()}"] if "job_status" in run else []
    if "state" in run:
        gate, best = run["gate"], run["best_score"]
        parts += [
            run["phase"] if run["state"] == "running" else run["state"].replace("_", " "),
            f"gate {gate['verdict']} at rung {gate['rung']}" if gate else "no gate yet",
            "no winner yet" if best is None else f"best {best:.6g}",
            f"spent {run['spent']:,.0f}",
            *(f"{count:,} {status}" for status, count in run["counts"].items()),
        ]
    return f"{run['run_dir']}: {', '.join(parts)}"


def logs(
    run: Run,
    address: o.Address = None,
    follow: Annotated[bool, Option("--follow", "-f", help="Go on until the job ends.")] = False,
    json: o.Json = False,
) -> None:
    """What the run's latest job has printed."""
    cluster = fidgate_ray.Cluster(address)
    if follow and not json:
        for text in cluster.follow(run):
            print(text, end="", flush=True)
    else:
        text = "".join(cluster.follow(run)) if follow else cluster.logs(run)
        answer(text, {"logs": text}, as_json=json)


def stop(run: Run, address: o.Address = None, json: o.Json = False) -> None:
    """Stop the run's job. Its work is saved, and submitting it again resumes it."""
    with working():
        fidgate_ray.Cluster(address).stop(run)
    answer(f"Stopped {without_secrets(run)}.", {"stopped": without_secrets(run)}, as_json=json)


def fetch(
    run: Run,
    to: Annotated[Path | None, Argument(help="[default: fidgate_runs/NAME]")] = None,
    address: o.Address = None,
    json: o.Json = False,
) -> None:
    """Copy a run, finished or not, to this machine."""
    with working():
        from fidgate_ray.faces.cluster.delivery import fetch_stored

        folder = (
            fetch_stored(run, to) if is_remote(run) else fidgate_ray.Cluster(address).fetch(run, to)
        )
    answer(folder, {"run_dir": str(folder)}, as_json=json)
