"""The trials of a run as a DataFrame, and as a CSV file."""

import json
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fidgate_ray.records.gate import Gate
from fidgate_ray.records.labels import decode
from fidgate_ray.records.ladder import Ladder
from fidgate_ray.records.places import writing
from fidgate_ray.records.template import Fields, Node, Slot, flatten, from_json
from fidgate_ray.records.trial import COMPLETE, FAILED, PRUNED, SIGNS, Point
from fidgate_ray.store.database import STARTED
from fidgate_ray.store.snapshot import Snapshot

_STORED = ["id", "status", "rung", "score", "reason", "floor", "spent", "seconds", "seed", "point"]
_NEEDED_FOR = {
    "guard": "to have a chance of catching the leader",
    "asha": "to pass ASHA's cutoff",
    "halving": "to stay in its race",
}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def trial_table(
    snapshot: Snapshot, ladder: Ladder, gate: Gate, where: str = "TRUE"
) -> pd.DataFrame:
    study = snapshot.facts["study"]
    sign = SIGNS[study["mode"]]
    table = pd.DataFrame(
        snapshot.select(", ".join(_STORED), f"{STARTED} AND {where}"), columns=_STORED
    )
    table = table.astype({"score": float, "floor": float}).rename(columns={"id": "trial"})
    table.loc[table.status == FAILED, "score"] = np.nan
    depth = table.rung.where(table.status != FAILED, -1) + (table.status == COMPLETE)
    table = table.take(np.lexsort((table.trial, -table.score, -depth))).reset_index(drop=True)
    table["score"] *= sign
    floors, points = sign * table.pop("floor"), _points(table.pop("point").tolist())
    rows = zip(*(table[name].tolist() for name in _STORED[1:5]), floors.tolist(), strict=True)
    table["reason"] = [
        f"{rule}: scored {score:.6g} at {ladder.noun} {rung} of {ladder.rungs}, "
        f"and needed {floor:.6g} {_NEEDED_FOR[rule]}"
        if status == PRUNED
        else rule
        for status, rung, score, rule, floor in rows
    ]
    table["calibration"] = table.trial < (np.inf if gate.verdict == "pending" else gate.examined)
    columns = dict(_columns(from_json(study["template"]), "config", points))
    return pd.concat([table, pd.DataFrame(columns, index=table.index)], axis=1)


def parameters_of(trials: pd.DataFrame, prefix: str = "config/") -> pd.DataFrame:
    """The columns that hold the configuration, under the parameters' own names."""
    return trials.filter(regex=f"^{prefix}").rename(columns=lambda name: name.removeprefix(prefix))


def _points(texts: list[str]) -> list[Point]:
    joined = f"[{','.join(texts)}]"
    points: list[Point] = decode(json.loads(joined)) if "{" in joined else json.loads(joined)
    return points


def _columns(node: Node, name: str, points: Sequence[Point]) -> Iterator[tuple[str, Any]]:
    if isinstance(node, Fields) and node.items:
        for key, item in node.items:
            yield from _columns(item, f"{name}/{key}", points)
        return
    values = (
        [p[node.axis] for p in points] if isinstance(node, Slot) else [*map(node.build, points)]
    )
    types = set(map(type, values))
    if dict in types:
        # Options that are dicts have names of their own, which differ from trial to trial.
        frame = pd.DataFrame([dict(flatten({name: value})) for value in values])
        yield from ((str(column), frame[column]) for column in frame)
    else:
        is_uniform = len(types) == 1 or types == {int, float}
        yield name, pd.Series(values, dtype=None if is_uniform else object)


def write_csv(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    text = {
        name: table[name].map(_inert) for name in table.select_dtypes(exclude=["number", "bool"])
    }
    safe = table.assign(**{str(name): column for name, column in text.items()})
    with writing(path) as file:
        safe.to_csv(file, index=False, encoding="utf-8-sig", errors="backslashreplace")


def _inert(cell: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    if cell is None or isinstance(cell, int | float):
        return cell
    text = str(cell)
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text
