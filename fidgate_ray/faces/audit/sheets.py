"""Delimited text as spreadsheets save it: any separator, a title on top, a decimal comma."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fidgate_ray.records.errors import UsageError

_SEPARATORS = "\t;|,"
_SAMPLE_ROWS = 60
_FAILURE = r"-+|nan|na|n/a|<na>|null|none|error|fail(ed)?|#.*[!?]|#n/a"
_FOOTER = r"(totals?|sum|mean|average|avg|median|std|stdev|min|max):*"


def read_sheet(file: Path, is_header: Callable[[list[str]], bool]) -> pd.DataFrame:
    """The table under the first row that `is_header` accepts, or else the first full row."""
    content = file.read_bytes()
    # UTF-8 or UTF-16. An older code page differs only in names, which escapes keep distinct.
    text = re.sub("\r\n?", "\n", content.decode(json.detect_encoding(content), "backslashreplace"))
    if "\0" in text:
        raise UsageError(f"{file} is not text. Save it as CSV or Parquet.")
    try:
        separator = _separator(text, file)
        stream = io.StringIO(text)
        header = _seek_header(stream, separator, is_header)
        # One spare column shows a row that is longer than the header.
        table = pd.read_csv(
            stream,
            sep=separator,
            names=range(len(header) + 1),
            keep_default_na=False,
            na_values=[""],
            skipinitialspace=True,
            low_memory=False,
        )
    except (csv.Error, pd.errors.ParserError) as error:
        raise UsageError(
            f"{file} is not a regular table ({str(error).strip()}). Mend that row."
        ) from None
    if table.iloc[:, -1].notna().any() or not isinstance(table.index, pd.RangeIndex):
        raise UsageError(
            f"{file} has rows with more cells than its header's {len(header)}. If its numbers "
            "have a decimal comma, save it with semicolons between the cells."
        )
    return _data_rows(table.iloc[:, :-1].set_axis(header, axis=1).dropna(how="all"))


def _filled_rows(stream: io.StringIO, separator: str) -> "islice[list[str]]":
    rows = csv.reader(iter(stream.readline, ""), delimiter=separator, skipinitialspace=True)
    cleaned = ([cell.strip() for cell in row] for row in rows)
    return islice(
        (row for row in cleaned if any(row) and not row[0].startswith("# ")), _SAMPLE_ROWS
    )


def _separator(text: str, file: Path) -> str:
    """The first that splits most rows. Commas come last, since they may be decimal ones."""
    for separator in _SEPARATORS:
        splits = Counter(
            len(row) > 1 for row in _filled_rows(io.StringIO(text[:1_000_000]), separator)
        )
        if splits[True] > splits[False]:
            return separator
    raise UsageError(
        f"{file} holds no table: it is empty, or its cells are not separated by commas, "
        "semicolons, tabs or bars."
    )


def _seek_header(
    stream: io.StringIO, separator: str, is_header: Callable[[list[str]], bool]
) -> list[str]:
    rows = [(row, stream.tell()) for row in _filled_rows(stream, separator)]
    widest = max(sum(map(bool, row)) for row, _ in rows)
    wide = [(row, end) for row, end in rows if sum(map(bool, row)) >= max(2, widest // 2)] or rows
    header, end = next((each for each in wide if is_header(each[0])), wide[0])
    stream.seek(end)
    return header


def _data_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Without blank rows, a row of units, repeats of the header, and a footer of totals."""
    if len(table) and not re.search(r"\d", "".join(map(str, table.iloc[0]))):
        table = table.iloc[1:]
    if table.empty:
        return table
    first = table.iloc[:, 0].astype(str).str.strip().str.lower()
    repeats = table.iloc[:, 1].astype(str).str.strip() == table.columns[1]
    if not pd.api.types.is_numeric_dtype(table.iloc[:, 1]):
        table = table[~repeats]
        first = first[~repeats]
    is_note = first.str.fullmatch(_FOOTER) | table.iloc[:, 1:].isna().all(axis=1)
    footer = is_note[::-1].cummin()[::-1] & first.str.contains(r"[^\d.]")
    return table[~footer].reset_index(drop=True)


def numbers(column: "pd.Series[str]") -> NDArray[np.float64]:
    """A column of scores: NaN where a cell is empty, and infinity where it reports a failure."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(dtype=float, na_value=np.nan)
    cells = column.fillna("").astype(str).str.strip().str.lower().str.replace("\u2212", "-")
    blank, failed = cells == "", cells.str.fullmatch(_FAILURE)
    written = cells[~blank & ~failed]
    if written.str.contains(",").any():
        if written.str.contains(".", regex=False).any() or _may_be_thousands(written):
            raise UsageError(
                f"The commas in column {column.name!r} may separate thousands or decimals. "
                "Save it with no thousands separator."
            )
        written = written.str.replace(",", ".")
    digits = written.str.removesuffix("%").str.strip()
    unread = pd.to_numeric(digits, errors="coerce").isna()
    if unread.any():
        raise UsageError(
            f"Column {column.name!r} holds {written[unread].iloc[0]!r}, which is not a number. "
            "Correct that cell, or empty it."
        )
    scores = np.where(failed, np.inf, np.nan)
    scores[(~blank & ~failed).to_numpy()] = digits.astype(float) / np.where(
        written.str.endswith("%"), 100, 1
    )
    return scores


def _may_be_thousands(cells: "pd.Series[str]") -> bool:
    """As in 950 beside 1,020, where the reading decides the order."""
    grouped = cells.str.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+")
    return bool(
        (grouped == cells.str.contains(",")).all() and cells.str.fullmatch(r"-?\d{2,3}").any()
    )
