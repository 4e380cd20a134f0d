"""`fidgate replay`: the regime study."""

import json as json_text
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from fidgate_ray.faces.cli import options as o
from fidgate_ray.faces.cli.output import answer, working
from fidgate_ray.records.errors import UsageError
from fidgate_ray.records.places import RUNS_FOLDER, is_remote, new_run_name, writing


def replay(
    draws: Annotated[int, Option(help="Seeded draws of each regime.")] = 400,
    seed: int = 0,
    configurations: Annotated[int, Option("--configurations", "--configs")] = 400,
    rungs: int = 8,
    regime: Annotated[
        list[str] | None,
        Option(help="good, moderate, degraded, biased, slow, correlated or heavy. Repeatable."),
    ] = None,
    noise: Annotated[
        list[float] | None, Option(help="A regime with this noise. Repeatable.")
    ] = None,
    bias: Annotated[float | None, Option(help="An error that more folds do not remove.")] = None,
    eta: float = 3,
    threshold: float = 0.5,
    policies: Annotated[
        bool, Option("--policies", help="Also replay asha, gated and guarded, calibration counted.")
    ] = False,
    sweeps: Annotated[
        bool, Option("--sweeps", help="Also vary noise, bias, threshold and eta.")
    ] = False,
    workers: Annotated[
        int | None, Option(help="0 runs in this process. [default: Ray, if it pays]")
    ] = None,
    run_dir: Annotated[
        str | None,
        Option("--run-dir", "--out", envvar="FIDGATE_RUN_DIR", help="For JSON and figures."),
    ] = None,
    json: o.Json = False,
) -> None:
    """Recompute the study of the synthetic regimes."""
    with working():
        from rich.console import Console
        from rich.progress import Progress

        from fidgate_ray.faces.regimes import view
        from fidgate_ray.faces.regimes.shards import Case
        from fidgate_ray.faces.regimes.study import RegimeStudy, chosen_regimes

        regimes = chosen_regimes(regime or (), noise or (), bias)
        cases = {
            n: Case(each, configurations, rungs, eta, threshold) for n, each in regimes.items()
        }
        study = RegimeStudy(
            cases, draws=draws, seed=seed, workers=workers, policies=policies, sweeps=sweeps
        )
        folder = _new_folder(run_dir)
        with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
            task = bar.add_task("draws", total=study.total_draws)
            summaries, lines = study.run(lambda count: bar.advance(task, count))
        document: dict[str, Any] = summaries | ({"sweeps": lines} if lines else {})
        with writing(folder / "regimes.json") as file:
            file.write_text(json_text.dumps(document, indent=1))
            view.draw_figures(summaries, lines, folder)
    answer(f"{view.as_text(summaries, lines)}JSON and figures: {folder}", document, as_json=json)


def _new_folder(run_dir: str | None) -> Path:
    """Made before the work, so that a bad path loses none of it."""
    if run_dir and is_remote(run_dir):
        raise UsageError("The regime study writes to a directory. Give a path, not a URI.")
    with writing(run_dir or Path(RUNS_FOLDER) / new_run_name("regimes")) as folder:
        folder.mkdir(exist_ok=True)
    return folder
