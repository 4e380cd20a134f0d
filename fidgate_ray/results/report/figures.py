"""The page's figures. Each is a PNG, so its size does not grow with the run."""

import base64
import io
import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fidgate_ray.records.gate import Gate
from fidgate_ray.stats.ranks import ranks
from fidgate_ray.stats.rho import Matrix

BLUE, GREY, ORANGE, GREEN = "#2563eb", "#9ca3af", "#ea580c", "#15803d"
MOST_DRAWN = 2000
MOST_PARAMETERS = 12
_MOST_SEGMENTS = 60_000
_MOST_CATEGORIES = 12

STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9.5,
    "legend.frameon": False,
    "text.parse_math": False,  # Users' names are text, also between dollar signs.
}


def as_data_uri(figure: Figure) -> str:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format="png", dpi=140, pil_kwargs={"compress_level": 3})
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _canvas(width: float = 4.6, height: float = 3.3) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots()


def _rung_axis(axes: Axes, noun: str, gate: Gate) -> None:
    axes.set_xlabel(noun)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if gate.verdict == "open":
        axes.axvline(gate.rung, color=GREEN, linewidth=1.2, label=f"gate: {noun} {gate.rung}")


def rho_by_rung(gate: Gate, noun: str) -> Figure:
    figure, axes = _canvas()
    rungs = range(1, len(gate.rho) + 1)
    axes.fill_between(
        rungs, gate.low, gate.high, color=BLUE, alpha=0.15, linewidth=0, label="95% interval"
    )
    axes.plot(rungs, gate.rho, color=BLUE, marker="o" if len(rungs) <= 30 else "", markersize=4)
    axes.axhline(gate.threshold, color="grey", linestyle="--", linewidth=1, label="threshold")
    _rung_axis(axes, noun, gate)
    axes.set(ylabel="rho with the final order", ylim=(np.nanmin([0, *gate.low]) - 0.03, 1.03))
    axes.legend(loc="lower right")
    return figure


def cheap_against_final(curves: Matrix, rung: int, noun: str) -> Figure:
    figure, axes = _canvas()
    cheap, final = ranks(-curves[:, [rung - 1, -1]]).T
    best = final.argmin()
    axes.axline((1, 1), slope=1, color=GREY, linewidth=0.8)
    axes.scatter(
        cheap[:MOST_DRAWN], final[:MOST_DRAWN], s=16 if len(final) < 300 else 4, color=BLUE
    )
    axes.scatter(cheap[best], final[best], s=110, marker="*", color=ORANGE)
    axes.set(xlabel=f"rank at {noun} {rung} (1 is best)", ylabel="final rank (the star is first)")
    return figure


def trial_lines(
    curves: Matrix, is_complete: Sequence[bool], gate: Gate, noun: str, sign: float
) -> Figure:
    """The winner is the first row of `curves`, if it is complete."""
    figure, axes = _canvas(9.4, 3.8)
    rungs = np.arange(1, curves.shape[1] + 1)
    every = max(1, curves.size // _MOST_SEGMENTS)
    lines = [np.column_stack([rungs, sign * row])[np.isfinite(row)] for row in curves]
    for wanted, colour, name in ((False, GREY, "stopped early"), (True, BLUE, "evaluated in full")):
        chosen = [
            line
            for line, flag in zip(lines, is_complete, strict=True)
            if flag == wanted and len(line)
        ]
        if chosen:
            thinned = [np.vstack([line[::every], line[-1:]]) for line in chosen]
            axes.add_collection(
                LineCollection(thinned, colors=colour, linewidths=0.6, alpha=0.45, label=name)
            )
        if chosen and not wanted:
            ends = np.array([line[-1] for line in chosen])
            axes.scatter(ends[:, 0], ends[:, 1], 9, "#4b5563", marker="x", linewidths=0.6, zorder=3)
    if is_complete[0]:
        axes.plot(*lines[0].T, color=ORANGE, linewidth=2.2, label="winner", zorder=4)
    _rung_axis(axes, noun, gate)
    axes.set(ylabel="score", xlim=(0.7, len(rungs) + 0.3))
    _focus(axes, curves[np.isfinite(curves)], sign)
    figure.legend(loc="outside upper center", ncols=4)
    return figure


def _focus(axes: Axes, scores: Matrix, sign: float) -> None:
    """A few diverged trials must not flatten the rest. `scores` are higher when better."""
    best, (poor, middle) = scores.max(), np.quantile(scores, [0.1, 0.5])
    worst = max(scores.min(), poor - (best - middle))
    if margin := 0.04 * (best - worst):
        axes.set_ylim(*sorted([sign * (worst - margin), sign * (best + margin)]))


def best_against_spend(trials: pd.DataFrame, full_cost: float, sign: float) -> Figure:
    figure, axes = _canvas(9.4, 2.6)
    ordered = trials[["trial", "status", "score", "spent"]].sort_values("trial")
    best = sign * (sign * ordered.score.where(ordered.status == "complete")).cummax().ffill()
    spent = ordered.spent.cumsum()
    records = best.notna() & (best.ne(best.shift()) | (spent == spent.iloc[-1]))
    axes.step(spent[records], best[records], where="post", color=BLUE, linewidth=1.8)
    axes.axvline(spent.iloc[-1], color=BLUE, linestyle=":", label="spent")
    axes.axvline(full_cost, color="grey", linestyle="--", label="a full scan")
    axes.set(
        xlabel="spend, with trials in the order they began",
        ylabel="best full score",
        xlim=(0, None),
    )
    axes.legend(loc="center", bbox_to_anchor=(0.85, 0.5))
    return figure


def parameters_against_score(parameters: pd.DataFrame, trials: pd.DataFrame, sign: float) -> Figure:
    """Only full scores share an axis. A tick along the bottom marks a trial that was stopped."""
    columns = min(3, parameters.shape[1])
    rows = math.ceil(parameters.shape[1] / columns)
    figure = Figure(figsize=(9.4, 2.5 * rows), layout="constrained")
    complete, scores = (trials.status == "complete").to_numpy(), trials.score.to_numpy()
    for place, (name, values) in enumerate(parameters.items()):
        axes = figure.add_subplot(rows, columns, place + 1)
        across = _positions(axes, values)
        stopped = across[~complete]
        bottom = axes.get_xaxis_transform()
        axes.plot(
            stopped, np.full(len(stopped), 0.03), "|", color=GREY, alpha=0.3, transform=bottom
        )
        axes.scatter(across[complete], scores[complete], s=10, color=BLUE, alpha=0.7, linewidths=0)
        axes.scatter(across[0], scores[0], s=90, marker="*", color=ORANGE)
        axes.set(xlabel=_short(name, 40), ylabel="full score" if place % columns == 0 else "")
        _focus(axes, sign * scores[complete], sign)
    return figure


def _positions(axes: Axes, values: "pd.Series[float]") -> Matrix:
    is_number = pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)
    if is_number and values.nunique() > 6:
        numbers = values.to_numpy(dtype=float)
        if np.nanmin(numbers) > 0 and np.nanmedian(numbers) < np.nanmax(numbers) / 6:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.tick_params(axis="x", which="minor", labelbottom=False)
        return numbers
    codes, names = pd.factorize(values if is_number else values.map(str), sort=True)
    shown = range(0, len(names), math.ceil(len(names) / _MOST_CATEGORIES))
    labels = [_short(f"{names[i]:.4g}" if is_number else names[i], 16) for i in shown]
    is_crowded = sum(map(len, labels)) > 36
    axes.set_xticks(shown, labels, rotation=30 * is_crowded, ha="right" if is_crowded else "center")
    jitter = np.random.default_rng(0).uniform(-0.15, 0.15, len(codes))
    return np.where(codes < 0, np.nan, codes + jitter)


def _short(text: object, most: int) -> str:
    printable = "".join(filter(str.isprintable, str(text)))
    return printable if len(printable) <= most else printable[: most - 1] + "…"
