"""The SQLite file of a run. Only the standard library, so that any cluster's head can read it."""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from fidgate_ray.records.errors import StoreError

FILE_NAME = "run.sqlite"
FORMAT = 1
APPLICATION_ID = 0x46494447
SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL, crc INTEGER NOT NULL);
CREATE TABLE trials (
    id INTEGER PRIMARY KEY,
    status TEXT NOT NULL,
    rung INTEGER NOT NULL,
    score REAL,
    spent REAL NOT NULL,
    seconds REAL NOT NULL,
    seed INTEGER NOT NULL,
    point TEXT NOT NULL,
    returned BLOB NOT NULL,
    curve BLOB NOT NULL,
    reason TEXT NOT NULL,
    floor REAL,
    trace TEXT NOT NULL,
    details TEXT
);
"""
STARTED = "(rung > 0 OR status = 'failed')"


def file_of(run: str | Path) -> Path:
    """A run that is being read may be named by its directory, or by its file."""
    path = Path(run).expanduser()
    return path if path.name == FILE_NAME and path.is_file() else path / FILE_NAME


def holds_run(run: str | Path) -> bool:
    return file_of(run).is_file()


def in_memory() -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:", check_same_thread=False)
    connection.execute("PRAGMA trusted_schema = OFF")
    return connection


@contextmanager
def reading(run_dir: str | Path) -> Iterator[sqlite3.Connection]:
    """A read-only view of a run, which may be in progress."""
    file = file_of(run_dir)
    if not file.is_file():
        raise StoreError(f"{run_dir} holds no run: it has no {FILE_NAME}. Check the path.")
    damaged = f"{file} is damaged, or is not a run (%s). Restore a copy, or use a new run_dir."
    try:
        with closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as source:
            source.execute("PRAGMA trusted_schema = OFF")
            if source.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise StoreError(damaged % "it lacks our mark")
            if (version := source.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise StoreError(
                    f"{file} is in format {version}, which is newer than this version reads "
                    f"({FORMAT}). Upgrade fidgate_ray."
                )
            yield source
    except (sqlite3.Error, ValueError) as error:
        raise StoreError(damaged % error) from error


def checked_copy(source: sqlite3.Connection) -> sqlite3.Connection:
    """The database at one instant, in memory."""
    copy = in_memory()
    source.backup(copy)
    if (finding := copy.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise sqlite3.DatabaseError(finding.splitlines()[-1])
    return copy


def copy_to_file(source: sqlite3.Connection, file: Path) -> None:
    """The database at one instant, as a single file that appears whole or not at all."""
    draft = file.with_suffix(".draft")
    draft.unlink(missing_ok=True)
    with closing(sqlite3.connect(draft)) as target:
        source.backup(target)
        target.execute("PRAGMA journal_mode = DELETE")
    install(draft, file)


def install(draft: Path, file: Path) -> None:
    # A log that belongs to the file being replaced would be replayed into the new one.
    for suffix in ("-wal", "-shm"):
        file.with_name(file.name + suffix).unlink(missing_ok=True)
    draft.replace(file)


def fact_row(name: str, value: Any) -> tuple[str, str, int]:
    text = json.dumps(value)
    return name, text, zlib.crc32(f"{name}{text}".encode())


def read_facts(connection: sqlite3.Connection) -> dict[str, Any]:
    facts = {}
    for name, text, crc in connection.execute("SELECT name, value, crc FROM facts"):
        if zlib.crc32(f"{name}{text}".encode()) != crc:
            raise sqlite3.DatabaseError(f"its record of the {name} fails its checksum")
        facts[name] = json.loads(text)
    return facts


def tally(connection: sqlite3.Connection) -> dict[str, Any]:
    """The trials that were started, counted by status; their bill; and the best full score."""
    rows = connection.execute(
        f"SELECT status, count(*), total(spent), max(score) FROM trials WHERE {STARTED} GROUP BY 1"
    ).fetchall()
    return {
        "counts": {status: count for status, count, _, _ in rows},
        "spent": sum(spent for _, _, spent, _ in rows),
        "best": next((best for status, _, _, best in rows if status == "complete"), None),
    }


def overview(connection: sqlite3.Connection) -> dict[str, Any]:
    """Where a run stands, as JSON data."""
    facts, totals = read_facts(connection), tally(connection)
    best, gate = totals["best"], facts.get("gate")
    sign = 1 if facts["study"]["mode"] == "max" else -1
    return {
        "state": facts["progress"]["state"],
        "phase": facts["progress"]["phase"],
        "gate": gate and {name: gate[name] for name in ("verdict", "rung", "rho")},
        "best_score": None if best is None else sign * best,
        "spent": totals["spent"],
        "counts": totals["counts"],
        "num_samples": facts["settings"]["num_samples"],
    }
