"""A trial as a row of the store. Scores are little-endian doubles, and the rest is JSON."""

import json
from functools import cache
from struct import Struct
from typing import Any

from fidgate_ray.records.labels import PLAIN, decode, encode
from fidgate_ray.records.trial import Point, Trial

UPSERT = f"INSERT OR REPLACE INTO trials VALUES ({', '.join('?' * 14)})"
_PLAIN = frozenset(PLAIN)


@cache
def _doubles(count: int) -> Struct:
    return Struct(f"<{count}d")


def to_row(trial: Trial) -> tuple[Any, ...]:
    curve, point = trial.curve, trial.point
    pack = _doubles(len(curve)).pack
    return (
        trial.id,
        trial.status,
        len(curve),
        curve[-1] if curve else None,
        trial.spent,
        trial.seconds,
        trial.seed,
        json.dumps(point if _PLAIN.issuperset(map(type, point)) else encode(list(point))),
        pack(*trial.values[: len(curve)]),
        pack(*curve),
        _storable(trial.reason),
        trial.floor,
        _storable(trial.trace),
        trial.details and json.dumps(trial.details),
    )


def from_row(row: tuple[Any, ...]) -> Trial:
    trial_id, status, rung, _, spent, seconds, seed, point, values, curve, *rest = row
    reason, floor, trace, details = rest
    unpack = _doubles(rung).unpack
    return Trial(
        trial_id,
        read_point(point),
        seed,
        list(unpack(values)),
        list(unpack(curve)),
        spent,
        seconds,
        reason,
        floor,
        trace,
        details and json.loads(details),
        status,
    )


def read_point(text: str) -> Point:
    entries = json.loads(text)
    return tuple(decode(entries) if "{" in text else entries)


def _storable(text: str) -> str:
    # An error about a file name can hold a lone surrogate, which SQLite refuses.
    return text and text.encode(errors="backslashreplace").decode()
