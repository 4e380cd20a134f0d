"""The closing summary, which fits a screen."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np

from fidgate_ray.records.gate import Gate
from fidgate_ray.records.ladder import Ladder
from fidgate_ray.results import wording
from fidgate_ray.results.evidence import Evidence

if TYPE_CHECKING:
    from fidgate_ray.results.result import Result

_WIDTH = 100
_INDENT = 8
_COLUMNS = 10


def summary(result: "Result") -> str:
    evidence = result.evidence
    lines = [
        *section("Status", wording.state_note(result)),
        *section("Winner", wording.winner(result)),
        *section("", wording.configuration(result.best_config), most_lines=4),
        *gate_section(result.gate, result.ladder, evidence),
        *section("", wording.clock_note(result)),
        *section("Bill", wording.bill(result)),
        *section("Risk", wording.risk(result)),
        *section("Signal", wording.luck(evidence)),
    ]
    for trial in result.snapshot.trials("status = 'failed' ORDER BY id LIMIT 1"):
        lines += section("Failed", f"The first: {trial.reason}", most_lines=3)
    return "\n".join([*lines, *[f"{'Run':{_INDENT}}{result.run_dir}"] * bool(result.run_dir)])


def section(title: str, text: str, most_lines: int | None = None) -> list[str]:
    printable = "".join(each if each.isprintable() else " " for each in text)
    return textwrap.wrap(
        printable,
        _WIDTH,
        initial_indent=title.ljust(_INDENT),
        subsequent_indent=" " * _INDENT,
        max_lines=most_lines,
        break_on_hyphens=False,
    )


def gate_section(gate: Gate, ladder: Ladder, evidence: Evidence) -> list[str]:
    lines = section("Gate", wording.gate_verdict(gate, ladder))
    if reason := wording.gate_reason(gate, ladder):
        rows = wording.rung_rows(gate, ladder, evidence, shown_rungs(gate, _COLUMNS))
        lines += [*section("", reason), *aligned(rows)]
    return lines


def aligned(rows: list[list[str]]) -> list[str]:
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        " " * _INDENT
        + name.ljust(first)
        + "".join(f" {c:>{max(w, 5)}}" for c, w in zip(cells, others, strict=True))
        for name, *cells in rows
    ]


def shown_rungs(gate: Gate, most: int) -> list[int]:
    """All of them, or a spread that is denser early on and includes the gated one."""
    count = len(gate.rho)
    if count <= most:
        return list(range(1, count + 1))
    spread = np.maximum(np.geomspace(1, count, most - 1).round(), np.arange(1, most))
    return sorted({*spread.astype(int).tolist(), gate.rung})
