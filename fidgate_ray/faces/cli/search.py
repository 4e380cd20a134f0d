"""`fidgate tune` and `fidgate calibrate`."""

from typing import Annotated, Any

from typer import Context, Option

from fidgate_ray.faces.cli import options as o
from fidgate_ray.faces.cli.output import answer, working


def tune(
    context: Context,
    target: o.Target,
    num_samples: o.NumSamples = None,
    policy: Annotated[
        str | None, Option(help="guarded (default), gated, asha, halving, hyperband or full.")
    ] = None,
    gate: Annotated[bool | None, Option(help="--no-gate prunes from rung 1, unmeasured.")] = None,
    search: Annotated[str | None, Option(help="random (default), grid, hill or genetic.")] = None,
    threshold: o.Threshold = None,
    eta: o.Eta = None,
    risk: o.Risk = None,
    calibration: o.Calibration = None,
    step: Annotated[int | None, Option(help="Halving adds STEP rungs each round.")] = None,
    batch: Annotated[int | None, Option(help="Configurations in each race.")] = None,
    seed: o.Seed = None,
    workers: o.Workers = None,
    run_dir: o.RunDir = None,
    timeout_s: o.Timeout = None,
    time_budget_s: o.TimeBudget = None,
    batching: Annotated[bool, Option(help="Send quick trials to workers in batches.")] = True,
    assume_unchanged: o.AssumeUnchanged = False,
    json: o.Json = False,
) -> None:
    """Calibrate, gate and search; print the winner and the bill."""
    _run(dict(context.params), calibrate_only=False)


def calibrate(
    context: Context,
    target: o.Target,
    num_samples: Annotated[int | None, Option(help="The size of the search to come.")] = None,
    threshold: o.Threshold = None,
    calibration: o.Calibration = None,
    seed: o.Seed = None,
    workers: o.Workers = None,
    run_dir: o.RunDir = None,
    timeout_s: o.Timeout = None,
    time_budget_s: o.TimeBudget = None,
    assume_unchanged: o.AssumeUnchanged = False,
    json: o.Json = False,
) -> None:
    """Measure from which rung early stopping can be trusted."""
    _run(dict(context.params), calibrate_only=True)


def _run(options: dict[str, Any], *, calibrate_only: bool) -> None:
    target, as_json = options.pop("target"), options.pop("json")
    with working():
        from fidgate_ray.faces.cli.targets import load_study

        result = load_study(target).run(options, calibrate_only=calibrate_only)
    answer(result, result.to_dict(), as_json=as_json)
