"""`fidgate audit` and `fidgate report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from fidgate_ray.faces.cli import options as o
from fidgate_ray.faces.cli.output import answer, working
from fidgate_ray.records.errors import UsageError
from fidgate_ray.records.places import is_remote
from fidgate_ray.store.database import file_of, holds_run


def audit(
    context: Context,
    source: Annotated[
        str, Argument(help="A CSV or Parquet table, a Ray Tune experiment folder, or a run.")
    ],
    mode: o.Mode = None,
    kind: o.Kind = None,
    metric: o.Metric = None,
    id_column: Annotated[str | None, Option(help="In a long table: the trial's column.")] = None,
    rung_column: Annotated[
        str | None, Option(help="In a long table: the fold's or epoch's.")
    ] = None,
    shuffles: Annotated[int, Option(help="Replays of each policy.")] = 20,
    threshold: o.Threshold = None,
    eta: o.Eta = None,
    risk: o.Risk = None,
    seed: int = 0,
    report: Annotated[Path | None, Option(help="Also write an HTML page here.")] = None,
    json: o.Json = False,
) -> None:
    """Would early stopping have been safe on results you already have?"""
    arguments = {name: v for name, v in context.params.items() if name not in ("report", "json")}
    with working():
        from fidgate_ray.faces.audit import replays

        found = replays.audit(**arguments)
        if report:
            found.report(report)
    answer(found, found.to_dict(), as_json=json)


def report(
    run: Annotated[str, Argument(help="A run, finished or not; or anything that audit reads.")],
    output: Annotated[
        Path | None, Option("--output", "--out", "-o", help="[default: report.html, in the run]")
    ] = None,
    csv: Annotated[Path | None, Option(help="Also write the run's trials here.")] = None,
    mode: o.Mode = None,
    kind: o.Kind = None,
    metric: o.Metric = None,
    json: o.Json = False,
) -> None:
    """Write one self-contained HTML page."""
    page = output or (file_of(run).parent if holds_run(run) else Path()) / "report.html"
    with working():
        if holds_run(run) or is_remote(run):
            from fidgate_ray.results.result import load

            result = load(run)
            result.report(page)
            if csv:
                result.to_csv(csv)
        elif csv:
            raise UsageError(f"--csv exports the trials of a run, and {run} is not one.")
        else:
            from fidgate_ray.faces.audit import replays

            replays.audit(run, mode=mode, kind=kind, metric=metric).report(page)
    answer(page, {"report": str(page)}, as_json=json)
