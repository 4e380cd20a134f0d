"""`fidgate replay`: the regime study."""

import json as json_text
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from fidgate_ray.faces.cli import options as o
from fidgate_ray.faces.cli.output import answer, working
from fidgate_ray.records.errors import UsageError, one_of
from fidgate_ray.records.places import RUNS_FOLDER, is_remote, new_run_name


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
    if run_dir and is_remote(run_dir):
        raise UsageError(
            "The regime study writes to a directory. Give a name or a path, not a URI."
        )
    with working():
        from rich.console import Console
        from rich.progress import Progress

        from fidgate_ray.faces.regimes import published, study, view
        from fidgate_ray.faces.regimes.shards import Case
        from fidgate_ray.objectives.synthetic import PUBLISHED_REGIMES, REGIMES, Regime

        regimes = {name: REGIMES[one_of("regime", name, REGIMES)] for name in regime or ()}
        regimes |= {f"noise {each:g}": Regime(each) for each in noise or ()}
        cases = {
            name: Case(
                each if bias is None else replace(each, bias=bias),
                configurations,
                rungs,
                eta,
                threshold,
            )
            for name, each in (regimes or PUBLISHED_REGIMES).items()
        }
        comparable = {name for name, case in cases.items() if case == published.CASES.get(name)}
        swept = (
            study.sweep_cases(cases.get("moderate") or next(iter(cases.values()))) if sweeps else {}
        )
        if policies:
            cases = {name: replace(case, policies=study.POLICIES) for name, case in cases.items()}
        every = list(
            dict.fromkeys([*cases.values(), *(c for each in swept.values() for c in each)])
        )
        with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
            task = bar.add_task("draws", total=draws * len(every))
            measured = study.run_cases(every, draws, seed, workers, lambda n: bar.advance(task, n))
        summaries = {name: dict(measured[case]) for name, case in cases.items()}
        for name in comparable:
            figures = published.published_figures(summaries[name], name)
            summaries[name]["published"] = {"/".join(map(str, p)): f.published for p, f in figures}
        lines = {
            name: [
                measured[c] | {"value": v} for c, v in zip(each, study.SWEEPS[name], strict=True)
            ]
            for name, each in swept.items()
        }
        document: dict[str, Any] = summaries | ({"sweeps": lines} if lines else {})
        folder = Path(run_dir or Path(RUNS_FOLDER) / new_run_name("regimes")).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "regimes.json").write_text(json_text.dumps(document, indent=1))
        view.draw_figures(summaries, lines, folder)
    answer(
        view.as_text(summaries, lines, comparable) + f"JSON and figures: {folder}",
        document,
        as_json=json,
    )
