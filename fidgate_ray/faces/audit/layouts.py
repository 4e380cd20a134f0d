"""Finds the scores in a table: a column for each rung (wide), or a row for each score (long)."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fidgate_ray.faces.audit.recorded import Hints, Recorded
from fidgate_ray.faces.audit.sheets import numbers
from fidgate_ray.records.errors import UsageError
from fidgate_ray.records.ladder import MAX_RUNGS
from fidgate_ray.results.table import parameters_of

_NUMBERED = re.compile(r"(.*?)(\d+)(\D*(?:\d+\D*)?)")
_RUNG_WORDS = ("fold", "split", "epoch", "step", "iteration", "window", "rung", "round")
_RUNG_NAMES = re.compile(f"(training_|cv_)?({'|'.join(_RUNG_WORDS)})(_?(id|index|no|number))?")
_ID_NAMES = re.compile(r"(trial|config(uration)?|run|candidate|model)(_?(id|name|number))?|id|name")
_SCORE_NAMES = ("score", "value", "metric", "result")
_MOST_CELLS = 100_000_000


def is_header(cells: list[str], hints: Hints) -> bool:
    names = [_plain(cell) for cell in cells]
    return bool(_families(names) or _rung_columns(names, hints))


def from_table(table: pd.DataFrame, hints: Hints) -> Recorded:
    names = [_plain(name) for name in table.columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1 and name]:
        raise UsageError(f"Two columns are called {repeated[0]!r}. Rename or remove one.")
    if table.empty:
        raise UsageError("The table has a header and no rows.")
    # An index that was saved with the table has no name, and says nothing.
    named = [bool(name) and not name.startswith("unnamed:") for name in names]
    table = table.set_axis(names, axis=1).loc[:, named]
    families, rung_columns = _families(table.columns), _rung_columns(table.columns, hints)
    says_rungs = any(_names_rungs(family) for family in families)
    if rung_columns and (hints.rung_column or not says_rungs):
        return _long(table, _only(rung_columns, "the fold or epoch", "--rung-column"), hints)
    if families and not hints.rung_column:
        return _wide(table, families, hints)
    raise UsageError(
        f"Cannot find the scores among the columns {', '.join(table.columns):.300}. The table "
        "needs a header, with numbered columns such as fold0, fold1, or with one column that "
        "holds the fold or epoch (name it with --rung-column)."
    )


def _plain(name: Any) -> str:
    return re.sub(r"\s+", "_", str(name).strip().lower())


def _families(names: Iterable[str]) -> dict[str, dict[int, str]]:
    """Columns whose names differ only in a number, by that name with # for the number."""
    families: dict[str, dict[int, str]] = defaultdict(dict)
    for name in names:
        match = _NUMBERED.fullmatch(name)
        if match and not re.match(r"param_|config/|unnamed:|-?\d*[.,]", name):
            families[f"{match[1]}#{match[3]}"][int(match[2])] = name
    return {family: columns for family, columns in families.items() if len(columns) > 1}


def _names_rungs(family: str) -> bool:
    return any(word in family for word in _RUNG_WORDS)


def _rung_columns(names: Iterable[str], hints: Hints) -> list[str]:
    if hints.rung_column:
        return [name for name in names if name == _plain(hints.rung_column)]
    return [name for name in names if _RUNG_NAMES.fullmatch(name)]


def _only(candidates: Sequence[str], what: str, option: str) -> str:
    if not candidates:
        raise UsageError(f"No column seems to hold {what}. Name one with {option}.")
    if len(candidates) > 1:
        raise UsageError(
            f"{what.capitalize()} could be any of {', '.join(candidates)}. Name it with {option}."
        )
    return candidates[0]


def _stated_kind(name: str) -> str | None:
    return "folds" if "fold" in name else "curve" if "epoch" in name else None


def _wide(table: pd.DataFrame, families: dict[str, dict[int, str]], hints: Hints) -> Recorded:
    tested = [family for family in families if family.startswith("split#_test_")]
    options = tested or [family for family in families if _names_rungs(family)] or list(families)
    if hints.metric:
        metric = _plain(hints.metric)
        exact = [each for each in tested if each == f"split#_test_{metric}"]
        matching = exact or [each for each in tested or families if metric in each]
        if not matching:
            raise UsageError(
                f"No columns hold the metric {hints.metric!r}; there are {', '.join(options)}."
            )
        options = matching
    family = _only(options, "the score", "--metric")
    levels = sorted(families[family])
    scores = np.column_stack([numbers(table[families[family][level]]) for level in levels])
    if tested:
        return _cv_results(table, scores)
    numbered = [
        name
        for each in families
        if _names_rungs(each) or each == family
        for name in families[each].values()
    ]
    return Recorded(scores, table.drop(columns=numbered), levels, _stated_kind(family))


def _cv_results(table: pd.DataFrame, scores: Any) -> Recorded:
    """scikit-learn writes NaN for a failed fit, and its scores are always better when higher."""
    stopped = table.get("status", pd.Series("", table.index)).eq("pruned").to_numpy()
    scores[np.isnan(scores) & ~stopped[:, None]] = np.inf
    if "n_resources" in table:
        resources = numbers(table["n_resources"])
        scores[resources < resources.max(), 1:] = np.nan
    parameters = parameters_of(table, "param_")
    return Recorded(scores, parameters, None, "folds", "max", is_cv_results=True)


def _long(table: pd.DataFrame, rung_column: str, hints: Hints) -> Recorded:
    others = [name for name in table.columns if name != rung_column]
    ids = [name for name in others if _ID_NAMES.fullmatch(name)]
    if hints.id_column:
        ids = [
            _only([n for n in others if n == _plain(hints.id_column)], "the trial", "--id-column")
        ]
    score_column = _score_column(table, [name for name in others if name not in ids], ids, hints)
    keys = ids or [name for name in others if name != score_column]
    if not keys or table[rung_column].isna().any():
        raise UsageError(f"Each row needs its configuration and its {rung_column}; some lack one.")
    for name in table[[*keys, rung_column]].select_dtypes(exclude="number"):
        table[name] = table[name].astype(str).str.split().str.join(" ")
    rows = table.groupby(keys, dropna=False, sort=False).ngroup().to_numpy()
    levels = sorted(table[rung_column].unique().tolist(), key=_natural_order)
    columns = pd.Index(levels).get_indexer(pd.Index(table[rung_column]))
    if len(levels) > MAX_RUNGS or (rows.max() + 1) * len(levels) > _MOST_CELLS:
        raise UsageError(
            f"{rung_column} has {len(levels):,} values, too many for rungs. Name another with "
            "--rung-column."
        )
    if (again := pd.DataFrame({"row": rows, "column": columns}).duplicated()).any():
        first = table.iloc[int(again.to_numpy().argmax())]
        raise UsageError(
            f"{first[keys].to_dict()} has more than one score at {rung_column} "
            f"{first[rung_column]}. Remove the repeats, or name the column that tells trials apart "
            "with --id-column."
        )
    scores = np.full((rows.max() + 1, len(levels)), np.nan)
    scores[rows, columns] = np.nan_to_num(
        numbers(table[score_column]), nan=np.inf, posinf=np.inf, neginf=np.inf
    )
    firsts = table.iloc[np.unique(rows, return_index=True)[1]].reset_index(drop=True)
    return Recorded(
        scores, firsts.drop(columns=[rung_column, score_column]), levels, _stated_kind(rung_column)
    )


def _score_column(table: pd.DataFrame, names: list[str], ids: list[str], hints: Hints) -> str:
    if hints.metric:
        return _only(
            [name for name in names if name == _plain(hints.metric)], "that metric", "--metric"
        )
    if ids and len(names) > 1:
        # A parameter has one value for each trial.
        varying = table.groupby(ids, dropna=False)[names].nunique().max()
        names = [name for name in names if varying[name] > 1]
    return _only([name for name in names if name in _SCORE_NAMES] or names, "the score", "--metric")


def _natural_order(level: Any) -> list[Any]:
    """So that fold10 comes after fold9."""
    if isinstance(level, int | float):
        return ["", level]
    parts = re.split(r"(\d+)", str(level).lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
