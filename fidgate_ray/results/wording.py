"""The verdicts in plain words, shared by the terminal and the HTML page."""

import math
from typing import TYPE_CHECKING

from fidgate_ray.records.gate import Gate
from fidgate_ray.records.labels import label
from fidgate_ray.records.ladder import Ladder
from fidgate_ray.records.template import flatten
from fidgate_ray.records.trial import COMPLETE, FAILED, PRUNED

if TYPE_CHECKING:
    from fidgate_ray.results.evidence import Evidence
    from fidgate_ray.results.result import Result

_UNFINISHED = {
    "running": "This run has not finished: it is in progress, or its driver was killed.",
    "interrupted": "This run was interrupted.",
    "out_of_time": "The time budget ran out.",
    "calibrated": "Only the calibration has run.",
    "failed": "This run stopped because every configuration failed.",
}


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'s' * (count != 1)}"


def percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.005 else f"{share:.0%}"


def gate_verdict(gate: Gate, ladder: Ladder) -> str:
    noun = ladder.noun
    if gate.verdict == "off":
        if gate.pruning_rungs:
            return (
                f"No calibration: pruning from {noun} 1 was taken on trust, and may have lost "
                "the best."
            )
        return "No calibration and no pruning: this is a full scan."
    return {
        "open": f"Early stopping is trusted from {noun} {gate.rung} of {ladder.rungs}.",
        "closed": (
            f"No {noun} before the last is known to rank like the full evaluation, so nothing "
            "is pruned."
        ),
        "flat": "The calibration's configurations all scored the same, so nothing is pruned.",
        "too_few": f"This is a full scan: too few configurations ({gate.size}) for a calibration.",
        "pending": "The calibration has not finished, so nothing has been pruned.",
    }[gate.verdict]


def gate_reason(gate: Gate, ladder: Ladder) -> str:
    if gate.verdict not in ("open", "closed"):
        return ""
    text = (
        f"{gate.size:,} configurations were evaluated in full. rho tells how well their order at "
        f"a {ladder.noun} matches their final order: 1 is the same, 0 is unrelated, and "
        f"{gate.threshold:g} passes."
    )
    if gate.verdict == "open" and gate.multiplier > 1:
        text += (
            f" Waiting for {ladder.noun} {gate.rung} makes the first look "
            f"{gate.multiplier:.3g} times as costly."
        )
    if gate.verdict == "closed" and any(rho >= gate.threshold for rho in gate.rho[:-1]):
        text += " In a sample of this size, the values above that could be luck."
    return text


def clock_note(result: "Result") -> str:
    """A Tuner's trials report on a clock of their own, which need not count 1, 2, 3."""
    name, times = result.snapshot.facts["study"].get("clock", ("", []))
    if not times or times == list(range(1, len(times) + 1)):
        return ""
    rung = result.gate.rung
    return f"Steps are the times of the reports: step {rung} is {name}={times[rung - 1]:g}."


def state_note(result: "Result") -> str:
    if result.state == "finished":
        return ""
    resumable = result.run_dir and result.state in ("interrupted", "out_of_time", "calibrated")
    return _UNFINISHED[result.state] + " Tune with the same run_dir to go on." * bool(resumable)


def winner(result: "Result") -> str:
    if result.best_score is None:
        return "There is no winner: no configuration was evaluated in full."
    better = "higher" if result.mode == "max" else "lower"
    so_far = "" if result.state == "finished" else " so far"
    return (
        f"The best score{so_far} is {result.best_score:.6g} ({better} is better), evaluated "
        "in full."
    )


def configuration(config: object) -> str:
    if not isinstance(config, dict):
        return "" if config is None else repr(label(config))
    return ", ".join(
        f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value!r:.80}"
        for name, value in flatten(label(config))
    )


def headline(result: "Result") -> str:
    if result.best_score is None:
        return winner(result)
    so_far = "" if result.state == "finished" else " so far"
    how = "with nothing pruned"
    if result.counts.get(PRUNED):
        how = f"pruning from {result.ladder.noun} {result.gate.rung} of {result.ladder.rungs}"
    return (
        f"The best of {counted(sum(result.counts.values()), 'configuration')}{so_far} scores "
        f"{result.best_score:.6g}, found for {result.spent / result.full_cost:.0%} of a full "
        f"scan's cost, {how}."
    )


def bill(result: "Result") -> str:
    if not result.full_cost:
        return "Nothing has been evaluated."
    unit = "cost units" if result.ladder.costs else f"{result.ladder.noun}s"
    calibration = ", calibration included" * bool(result.gate.examined)
    counts = result.counts
    statuses = {status: counts.get(status, 0) for status in (COMPLETE, PRUNED, FAILED)}
    statuses["unfinished"] = sum(counts.values()) - sum(statuses.values())
    fates = ", ".join(f"{count:,} {status}" for status, count in statuses.items() if count)
    return (
        f"{result.spent:,.10g} of the {result.full_cost:,.10g} {unit} of a full scan "
        f"({result.spent / result.full_cost:.0%}{calibration}). Trials: {fates}."
    )


def risk(result: "Result") -> str:
    chance = result.evidence.chance_best_pruned
    if chance is None:
        return "Too few trials finished to estimate whether the best was pruned."
    if not chance:
        return ""
    share = percent(chance) if chance < 0.005 else f"roughly {percent(chance)}"
    # With no calibration, the finishers are only those that started well.
    unmeasured = ", or more, since no sample was run in full" * (not result.gate.size)
    return (
        f"The chance that the best configuration was pruned is {share}{unmeasured}. This is no "
        "guarantee: a late starter unlike any that finished cannot be foreseen."
    )


def luck(evidence: "Evidence") -> str:
    signal = evidence.signal
    if signal is None:
        return ""
    figures = (
        f"(rho {signal.agreement:.2f} between disjoint halves; one half's winner is below the "
        f"median in the other {signal.overfit_probability:.0%} of the time)"
    )
    if signal.detected:
        return f"The folds agree with one another {figures}."
    return (
        f"The winner cannot be told from luck: the folds agree no more than noise would {figures}."
    )


def rung_rows(
    gate: Gate, ladder: Ladder, evidence: "Evidence", rungs: list[int]
) -> list[list[str]]:
    """A table with a label and then a cell for each of `rungs`, a row at a time."""

    def cells(values: list[float], form: str) -> list[str]:
        return ["-" if math.isnan(values[r - 1]) else format(values[r - 1], form) for r in rungs]

    rows = [
        [ladder.noun, *map(str, rungs)],
        ["rho", *cells(gate.rho, ".2f")],
        ["  95% interval from", *cells(gate.low, ".2f")],
        ["  to", *cells(gate.high, ".2f")],
        ["passes", *("yes" if gate.passed[rung - 1] else "no" for rung in rungs)],
    ]
    if survival := evidence.survival:
        rows.append(["rank of the sample's best", *cells(survival.best_rank, ".0f")])
        name = f"its top {survival.top_k} within the top {survival.kept}"
        rows.append([name, *cells(survival.hit_rate, ".0%")])
    return rows
