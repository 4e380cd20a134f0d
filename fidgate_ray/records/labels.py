"""Values as data: what a run directory keeps of the objects in a space."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
PLAIN = (str, int, float, bool, type(None))


@dataclass(frozen=True, repr=False)
class Opaque:
    """Stands in for an object that was stored by its repr."""

    text: str

    def __repr__(self) -> str:
        return self.text


def label(value: Any) -> Any:
    """The value with each object replaced by a stand-in that is the same in every process."""
    if type(value) in PLAIN or isinstance(value, Opaque):
        return value
    if isinstance(value, np.number | np.bool_ | np.str_):
        return label(value.item())
    if type(value) in (list, tuple):
        return type(value)(map(label, value))
    if type(value) is dict:
        return {label(key): label(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return Opaque("{" + ", ".join(sorted(repr(label(item)) for item in value)) + "}")
    return Opaque(_ADDRESS.sub("", repr(value)))


def encode(value: Any) -> Any:
    """As JSON, tagged where JSON alone would lose the type."""
    if type(value) in PLAIN:
        return value
    match value := label(value):
        case Opaque(text):
            return {"repr": text}
        case list():
            return [encode(item) for item in value]
        case tuple():
            return {"tuple": [encode(item) for item in value]}
        case dict():
            return {"dict": [[encode(key), encode(item)] for key, item in value.items()]}
    return value


def decode(stored: Any) -> Any:
    match stored:
        case list():
            return [decode(item) for item in stored]
        case {"repr": text}:
            return Opaque(text)
        case {"tuple": items}:
            return tuple(map(decode, items))
        case {"dict": pairs}:
            return {decode(key): decode(item) for key, item in pairs}
    return stored


def jsonable(value: Any) -> Any:
    """As strict JSON for other programs to read: objects, NaN and infinities become text."""
    match value := label(value):
        case dict():
            return {str(key): jsonable(item) for key, item in value.items()}
        case list() | tuple():
            return [jsonable(item) for item in value]
        case Opaque():
            return repr(value)
        case float() if not np.isfinite(value):
            return repr(value)
    return value
