"""Reads recorded results from a run, a Ray Tune experiment, or a table in a file."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from ray.tune.result import AUTO_RESULT_KEYS
from ray.tune.utils import flatten_dict

from fidgate_ray.faces.audit.layouts import from_table, is_header
from fidgate_ray.faces.audit.recorded import Hints, Recorded
from fidgate_ray.faces.audit.sheets import read_sheet
from fidgate_ray.faces.replay import TABLE_KINDS
from fidgate_ray.records.errors import UsageError
from fidgate_ray.records.places import is_remote
from fidgate_ray.records.trial import COMPLETE, FAILED, SIGNS
from fidgate_ray.results.result import load
from fidgate_ray.results.table import parameters_of
from fidgate_ray.store.database import FILE_NAME, holds_run

MAX_FILE_BYTES = 2_000_000_000
_STEP = "training_iteration"


def read_recorded(source: str, hints: Hints) -> Recorded:
    path = Path(source).expanduser()
    if is_remote(source) or holds_run(source):
        return _our_run(source)
    if path.is_dir():
        return _tune_experiment(path, hints)
    if not path.is_file():
        raise UsageError(f"{source} does not exist. Check the path.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UsageError(
            f"{source} is over the limit of 2 GB. Audit a random sample of its trials."
        )
    if path.suffix.lower() not in (".parquet", ".pq"):
        return from_table(read_sheet(path, partial(is_header, hints=hints)), hints)
    try:
        table = pd.read_parquet(path)
    except (OSError, ValueError) as error:
        raise UsageError(f"{source} is not a readable Parquet file: {error}") from None
    return from_table(table.reset_index(drop=not any(table.index.names)), hints)


def _our_run(run_dir: str) -> Recorded:
    result = load(run_dir)
    trials = result.trials.sort_values("trial", ignore_index=True)
    kind = TABLE_KINDS[result.ladder.kind]
    scores = result.scores
    if result.snapshot.facts["study"]["aggregated"]:
        kind, scores = "curve", SIGNS[result.mode] * result.snapshot.matrix("curve")
    failed = (trials.status == FAILED).to_numpy()
    scores[failed] = np.inf
    # A trial that skipped fidelities has no full record, like one that was pruned.
    partial_rows = ~np.isfinite(scores).all(axis=1) & ~failed
    scores[partial_rows] = [0.0, *[np.nan] * (result.ladder.rungs - 1)]
    costs = result.ladder.costs and list(result.ladder.costs)
    recorded = Recorded(scores, parameters_of(trials), None, kind, result.mode, costs or None)
    if result.gate.size and (trials.status != COMPLETE).any():
        recorded.notes.append("This run's own gate, measured on a fair sample, is in its report.")
    return recorded


def _tune_experiment(folder: Path, hints: Hints) -> Recorded:
    logs = {file: _json_lines(file) for file in sorted(folder.glob("*/result.json"))}
    if not any(logs.values()):
        raise UsageError(
            f"{folder} is neither a run (with {FILE_NAME}) nor a Ray Tune experiment (with a "
            "result.json in each trial's folder). Give the folder of one experiment."
        )
    step = hints.rung_column or _STEP
    reports = [report for log in logs.values() for report in log]
    metric = _tune_metric(reports, hints.metric, step)
    levels = sorted({report[step] for report in reports if step in report and metric in report})
    if not levels:
        raise UsageError(f"No result has both {metric} and {step}. Check --rung-column.")
    place = {level: index for index, level in enumerate(levels)}
    scores = np.full((len(logs), len(levels)), np.nan)
    for row, (file, log) in zip(scores, logs.items(), strict=True):
        for report in log:
            if report.get(step) in place and metric in report:
                value = report[metric]
                is_score = isinstance(value, int | float) and np.isfinite(value)
                row[place[report[step]]] = value if is_score else np.inf
        if np.isnan(row[-1]) and file.with_name("error.txt").exists():
            row[:] = np.inf
    firsts = pd.DataFrame([log[0] if log else {} for log in logs.values()])
    return Recorded(scores, parameters_of(firsts), levels, "curve")


def _json_lines(file: Path) -> list[dict[str, Any]]:
    lines = file.read_text(encoding="utf-8").split("\n")
    try:
        # The last piece is empty, or a line that is still being written.
        return [flatten_dict(json.loads(line)) for line in lines[:-1] if line.strip()]
    except ValueError as error:
        raise UsageError(f"{file} is damaged ({error}). Remove that trial's folder.") from None


def _tune_metric(reports: list[dict[str, Any]], wanted: str | None, step: str) -> str:
    numeric = {
        name for each in reports for name, value in each.items() if type(value) in (int, float)
    }
    own = sorted(
        n for n in numeric - {*AUTO_RESULT_KEYS, step} if not n.startswith(("config/", "perf/"))
    )
    if wanted in numeric:
        return str(wanted)
    if wanted or len(own) != 1:
        raise UsageError(f"The trials report {', '.join(own)}. Name the score with --metric.")
    return own[0]
