"""The regime study as tables and figures."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from fidgate_ray.faces.regimes.shards import TOP
from fidgate_ray.faces.regimes.study import Summaries, Sweeps

_SWEEP_COLUMNS = {
    "rho at rung 1": "rho/0",
    "naive found": "naive/found",
    "gated rung": "gated/rung",
    "gated found": "gated/found",
    "gated cost": "gated/cost",
}


def as_text(summaries: Summaries, sweeps: Sweeps) -> str:
    console = Console(width=200, color_system=None)
    with console.capture() as captured:
        console.print(_regime_table(summaries), "")
        for name, points in sweeps.items():
            console.print(_sweep_table(name, points), "")
    return "".join(f"{line.rstrip()}\n" for line in captured.get().splitlines())


def figure_at(summary: dict[str, Any], path: str) -> tuple[float, float]:
    """The value at a path such as "top/5/rate/0", and its standard error: zero if it is exact."""
    value: Any = summary
    error: Any = None
    for key in path.split("/"):
        if isinstance(value, list):
            value, error = value[int(key)], error[int(key)]
        else:
            value, error = value[key], value.get(f"{key}_se", 0.0)
    return value, error


def _regime_table(summaries: Summaries) -> Table:
    first = next(iter(summaries.values()))
    title = f"Means of {first['case']['draws']:,} draws ± standard error (published)"
    table = Table("", *summaries, title=title, box=None)
    for label, path in _rows(first):
        table.add_row(label, *(_cell(summary, path) for summary in summaries.values()))
    return table


def _rows(summary: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for index in range(len(summary["rho"]) - 1):
        yield f"rho at rung {index + 1}", f"rho/{index}"
    for k in TOP:
        chance = summary["top"][str(k)]["chance"]
        yield f"best in rung 1's top {k} (chance {chance:.2g})", f"top/{k}/rate/0"
    yield "gated rung", "gated/rung"
    yield "cost multiplier", "gated/multiplier"
    for method in ("naive", "gated", "random", "oracle"):
        for measure in ("regret", "found", "cost"):
            if measure in summary[method]:
                yield f"{method} {measure}", f"{method}/{measure}"
    yield "naive / random regret", "collapse/ratio"
    for policy in summary["asynchronous"]:
        for measure in ("regret", "found", "cost"):
            yield f"policy={policy} {measure}", f"asynchronous/{policy}/{measure}"


def _cell(summary: dict[str, Any], path: str) -> str:
    value, error = figure_at(summary, path)
    text = f"{value:.3f} ±{error:.3f}" if error else f"{value:.3g}"
    published = summary.get("published", {}).get(path)
    return text if published is None else f"{text} ({published:g})"


def _sweep_table(name: str, points: list[dict[str, Any]]) -> Table:
    table = Table(name, *_SWEEP_COLUMNS, box=None)
    for point in points:
        table.add_row(f"{point['value']:g}", *(_cell(point, p) for p in _SWEEP_COLUMNS.values()))
    return table


def draw_figures(summaries: Summaries, sweeps: Sweeps, folder: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    for name, summary in summaries.items():
        left.plot(range(1, len(summary["rho"]) + 1), summary["rho"], marker="o", label=name)
        left.axhline(summary["case"]["threshold"], color="grey", linestyle="--", linewidth=0.8)
    left.set(xlabel="rung", ylabel="rho with the full rung")
    left.legend()
    for offset, method in ((-0.2, "naive"), (0.2, "gated")):
        found = [summary[method]["found"] for summary in summaries.values()]
        right.bar([place + offset for place in range(len(found))], found, 0.4, label=method)
    right.set_xticks(range(len(summaries)), list(summaries))
    right.set(ylabel="share of draws in which the best is found", ylim=(0, 1.15))
    right.legend(ncols=2)
    figure.savefig(folder / "regimes.png")
    if sweeps:
        figure = Figure(figsize=(13, 3.4), layout="constrained")
        for axes, (name, points) in zip(
            figure.subplots(1, len(sweeps), sharey=True), sweeps.items(), strict=True
        ):
            values = [point["value"] for point in points]
            for method, measure in (("naive", "found"), ("gated", "found"), ("gated", "cost")):
                line = [point[method][measure] for point in points]
                axes.plot(values, line, marker="o", label=f"{method} {measure}")
            axes.set(xlabel=name, ylim=(0, 1.05))
        axes.legend()
        figure.savefig(folder / "sweeps.png")
