"""How often each policy ends on the full scan's best, and at what share of its cost.

    python -m experiments.scoreboard FOLDER       # tables, built there first if it does not exist
    python -m experiments.scoreboard synthetic --draws 400

Draw s of a table is half of its rows, in the order of `default_rng(s).permutation`.
"""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from matplotlib.figure import Figure
from scipy.stats import binomtest

import fidgate_ray as fg
from experiments import tables
from experiments.peers import PEERS
from fidgate_ray.objectives.synthetic import CONFIGURATIONS, REGIMES, RUNGS

OURS = {
    "guarded": {},
    "guarded, 16 workers": {"workers": 16},
    "guarded, risk 0.001": {"risk": 0.001},
    "guarded, risk 0.05": {"risk": 0.05},
    "guarded, risk 0.2": {"risk": 0.2},
    "gated": {"policy": "gated"},
    "asha": {"policy": "asha"},
    "halving": {"policy": "halving"},
    "hyperband": {"policy": "hyperband"},
}


def score_draw(name, table, methods):
    finals = table.curves[:, -1]
    is_dial = table.kind == "fidelities" and table.costs
    full_cost = len(finals) * (
        table.costs[-1] if is_dial else sum(table.costs or [1] * table.scores.shape[1])
    )
    rows = []
    for method in methods:
        chance = None
        if method in OURS:
            shape = {"kind": table.kind, "costs": table.costs, "mode": "max", "shuffle": False}
            result = fg.replay(table.scores, **shape, **OURS[method])
            outcome = result.best_config["row"], result.spent
            chance = result.evidence.chance_best_pruned
        else:
            outcome = PEERS[method](table)
        if outcome:
            # In units that tables share: the gap from the median to the best.
            regret = (finals.max() - finals[outcome[0]]) / (finals.max() - np.median(finals))
            rows.append(
                (name, table.kind, method, regret < 1e-9, regret, outcome[1] / full_cost, chance)
            )
    return rows


def draws_of(source, count):
    if source == "synthetic":
        shape = (CONFIGURATIONS, RUNGS)
        for name, regime in REGIMES.items():
            for seed in range(count):
                yield name, tables.Table(regime.draw(np.random.default_rng(seed), shape), "curve")
        return
    if not Path(source).exists():
        tables.build(Path(source))
    for name, table in tables.read(source).items():
        yield from ((name, table.draw(seed)) for seed in range(count))


def summarised(scores):
    """Means over all draws. The intervals are 95% ones, for these tables."""

    def row(group):
        found = binomtest(int(group.found.sum()), len(group)).proportion_ci(method="wilson")
        by_table = group.groupby("table")

        def interval(name):
            error = np.sqrt((by_table[name].sem() ** 2).sum()) / by_table.ngroups
            return f"{group[name].mean():.3f} ±{1.96 * error:.3f}"

        return {
            "found": f"{group.found.mean():.1%} ({found.low:.1%} to {found.high:.1%})",
            "worst table": f"{by_table.found.mean().min():.0%}",
            "regret": interval("regret"),
            "cost": interval("cost"),
        }

    return pd.DataFrame(
        {name: row(group) for name, group in scores.groupby("method", sort=False)}
    ).T


def by_table(scores):
    means = scores.groupby(["table", "method"], sort=False)[["found", "cost"]].mean()
    return means.apply(lambda row: f"{row.found:.1%} at {row.cost:.3f}", axis=1).unstack(sort=False)


def reliability(scores):
    """The estimated chance that a run pruned its best, against how often it had."""
    ours = scores.dropna(subset="chance").assign(lost=lambda frame: ~frame.found)
    bins = pd.cut(ours.chance.astype(float), [0, 0.01, 0.05, 0.2, 0.5, 1], include_lowest=True)
    groups = ours.groupby([ours.method.str.partition(",")[0], bins], observed=True)
    return groups.agg(runs=("lost", "size"), estimated=("chance", "mean"), lost=("lost", "mean"))


def plot(scores, file):
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    parts = {
        "fold tables": scores[scores.kind == "folds"],
        "other tables": scores[scores.kind != "folds"],
    }
    for axes, (title, part) in zip(figure.subplots(1, 2, sharey=True), parts.items(), strict=True):
        means = part.groupby("method", sort=False)[["cost", "found"]].mean()
        dial = means.filter(regex="^guarded($|, risk)", axis=0).sort_values("cost")
        axes.plot(dial.cost, dial.found, marker=".", color="#2563eb", label="guarded, by risk")
        for method, point in means.filter(regex="^(?!guarded,|asha)", axis=0).iterrows():
            axes.scatter(point.cost, point.found, color="#2563eb" if method in OURS else "#6b7280")
            offset = (-10, 7) if method == "guarded" else (5, -8)
            axes.annotate(method, point, xytext=offset, textcoords="offset points", fontsize=8)
        axes.set(
            title=title, xlabel="cost, as a share of a full scan", xlim=(0, 0.8), ylim=(0, 1.08)
        )
        axes.set_ylabel("draws in which the best is found")
        axes.label_outer()
    axes.legend(loc="lower right")
    figure.savefig(file, dpi=90)


def main(
    source: str,
    draws: int = 50,
    optuna_draws: Annotated[int, typer.Option(help="Fewer, since its pruners are slow.")] = 6,
    method: Annotated[list[str] | None, typer.Option(help="Only these. Repeatable.")] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for the scores and the plot.")] = None,
):
    methods = method or [*OURS, *PEERS]
    quick = [name for name in methods if not name.startswith("Optuna")]
    with ProcessPoolExecutor() as pool:
        jobs = [
            pool.submit(score_draw, *draw, methods if number % draws < optuna_draws else quick)
            for number, draw in enumerate(draws_of(source, draws))
        ]
        columns = ["table", "kind", "method", "found", "regret", "cost", "chance"]
        scores = pd.DataFrame([row for job in jobs for row in job.result()], columns=columns)
    views = {
        "By table": by_table(scores),
        "All tables": summarised(scores),
        "Fold tables": summarised(scores[scores.kind == "folds"]),
        "The estimated chance of having pruned the best": reliability(scores),
    }
    for title, view in views.items():
        if len(view):
            print(f"\n{title}\n{view.to_string()}")
    if out:
        out.mkdir(parents=True, exist_ok=True)
        scores.to_csv(out / "scores.csv", index=False)
        plot(scores, out / "scoreboard.png")


if __name__ == "__main__":
    typer.run(main)
