"""A run at one instant. It lives in memory, so it outlasts the run's directory."""

import sqlite3
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fidgate_ray.records.errors import StoreError
from fidgate_ray.records.trial import Trial
from fidgate_ray.stats.rho import Matrix
from fidgate_ray.store import database
from fidgate_ray.store.rows import UPSERT, from_row


class Snapshot:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self.facts = database.read_facts(connection)

    @classmethod
    def read(cls, run_dir: str | Path) -> "Snapshot":
        with database.reading(run_dir) as source:
            return cls(database.checked_copy(source))

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self.facts, self.select("*", "TRUE"))

    def select(self, columns: str, where: str = database.STARTED) -> list[tuple[Any, ...]]:
        return self.connection.execute(f"SELECT {columns} FROM trials WHERE {where}").fetchall()

    def trials(self, where: str = "TRUE") -> Iterator[Trial]:
        try:
            yield from map(from_row, self.connection.execute(f"SELECT * FROM trials WHERE {where}"))
        except (ValueError, TypeError, struct.error) as error:
            raise StoreError(
                f"A stored trial is damaged ({error}). Restore a copy, or use a new run_dir."
            ) from error

    def matrix(self, column: str, where: str = database.STARTED) -> Matrix:
        """`curve` or `returned`, one row a trial, with NaN past the rung that it reached."""
        rungs = self.facts["study"]["rungs"]
        blobs = [blob for (blob,) in self.select(column, where)]
        lengths = np.fromiter(map(len, blobs), int, len(blobs)) // 8
        table = np.full((len(blobs), rungs), np.nan)
        table[np.arange(rungs) < lengths[:, None]] = np.frombuffer(b"".join(blobs), "<f8")
        return table


def _rebuild(facts: dict[str, Any], rows: Sequence[tuple[Any, ...]]) -> Snapshot:
    connection = database.in_memory()
    connection.executescript(database.SCHEMA)
    write(connection, facts, rows)
    return Snapshot(connection)


def write(connection: sqlite3.Connection, facts: dict[str, Any], rows: Any) -> None:
    """One transaction, so that the facts and the trials always agree."""
    with connection:
        pairs = [database.fact_row(name, value) for name, value in facts.items()]
        connection.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?, ?)", pairs)
        connection.executemany(UPSERT, rows)
