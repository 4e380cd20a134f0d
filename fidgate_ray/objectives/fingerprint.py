"""Digests that tell a resumed study from a changed one, and are equal across processes."""

import hashlib
import inspect
import json
import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from fidgate_ray.records.labels import PLAIN

_LONG = 100
_LIBRARIES = (
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
    str(Path(__file__).parents[1]) + os.sep,
)


def objective_digests(function: Any) -> dict[str, str]:
    """One digest for the code and one for each variable it reads, so a change can be named."""
    if not isinstance(function, FunctionType):
        return {"the objective": digest(function)}
    parts = {f"the objective's `{name}`": digest(value) for name, value in _captured(function)}
    return {"the objective's code": digest(function.__code__)} | parts


def digest(value: Any) -> str:
    hasher = hashlib.sha256()
    for chunk in _chunks(value, set()):
        hasher.update(chunk)
    return hasher.hexdigest()[:32]


def _chunks(value: Any, enclosing: set[int]) -> Iterator[Any]:
    if isinstance(value, PurePath) or (type(value) is str and os.path.isabs(value)):
        # The same study lives in another folder on a cluster.
        value = PurePath(value).name
    if type(value) in PLAIN or isinstance(value, bytes | complex | range):
        yield f"{value!r},".encode()
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield f"{value.dtype}{value.shape}".encode()
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8)
    elif text := _long_json(value):
        yield text.encode()
    elif id(value) not in enclosing:
        enclosing.add(id(value))
        yield f"{type(value).__qualname__}(".encode()
        try:
            for part in _parts(value):
                yield from _chunks(part, enclosing)
        except Exception:
            # A connection or a lock has no state to compare; its type stands for it.
            yield b"?"
        yield b")"
        enclosing.discard(id(value))


def _long_json(value: Any) -> str:
    """A long list or dict of plain data, which JSON writes ten times as fast as a walk does."""
    if type(value) in (list, tuple, dict) and len(value) >= _LONG:
        with suppress(TypeError, ValueError):
            text = json.dumps(value)
            return "" if f'"{os.sep}' in text else text  # Paths need the walk.
    return ""


def _parts(value: Any) -> Any:
    """What makes up the value, without the caches and layout that a pickle would include."""
    match value:
        case list() | tuple():
            return value
        case Mapping():
            return value.items()
        case set() | frozenset():
            return sorted(map(digest, value))
        case pd.DataFrame():
            return [value.index, value.columns, *(column.array for _, column in value.items())]
        case pd.Series():
            return [value.index, value.array]
        case pd.Index() | pd.api.extensions.ExtensionArray():
            return (
                [pd.util.hash_pandas_object(pd.Series(value), index=False).to_numpy()]
                if (value.dtype != object)
                else list(value)
            )
        case np.ndarray():
            return value.tolist()
        case CodeType():
            return [value.co_code, value.co_names, value.co_consts]
        case FunctionType() if _is_users(value.__code__.co_filename):
            return [value.__code__, *_captured(value)]
        case type() if _is_users(getattr(sys.modules.get(value.__module__), "__file__", "")):
            return [
                (name, getattr(member, "fget", member))
                for name, member in sorted(vars(value).items())
                if isinstance(member, FunctionType | property) or not name.startswith("_")
            ]
        case FunctionType() | type() | ModuleType():
            return [value.__name__]
    if hasattr(value, "tocoo"):
        entries = value.tocoo()
        return [entries.shape, entries.row, entries.col, entries.data]
    if hasattr(value, "__array__"):
        return [np.asarray(value)]
    if hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    reduced = value.__reduce_ex__(4)
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _is_users(file: str | None) -> bool:
    return not (file or "").startswith(_LIBRARIES)


def _captured(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """The defaults, closure and globals that a function reads, and its neighbours' members."""
    names = sorted(set(_names(function.__code__)))
    read = {name: function.__globals__[name] for name in names if name in function.__globals__}
    read |= inspect.getclosurevars(function).nonlocals
    yield "defaults", (function.__defaults__, function.__kwdefaults__)
    for name, value in read.items():
        if not isinstance(value, ModuleType):
            yield name, value
        elif getattr(value, "__file__", None) and _is_users(value.__file__):
            members = vars(value)
            yield from ((f"{name}.{each}", members[each]) for each in names if each in members)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
