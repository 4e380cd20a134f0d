"""Fills the page's template. Jinja escapes every name, value and error text."""

import os
import re
from collections import defaultdict
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader

from fidgate_ray.records.places import writing
from fidgate_ray.records.trial import COMPLETE, FAILED, SIGNS
from fidgate_ray.results import wording
from fidgate_ray.results.evidence import sample_of
from fidgate_ray.results.report import figures
from fidgate_ray.results.summary import shown_rungs
from fidgate_ray.results.table import parameters_of, trial_table

if TYPE_CHECKING:
    from fidgate_ray.results.audit import Audit
    from fidgate_ray.results.result import Result

_TEMPLATES = Environment(loader=PackageLoader(__package__, ""), autoescape=True, trim_blocks=True)
_LEADERS = 20
_MOST_COLUMNS = 40
_MOST_CAUSES = 20


def write_page(
    result: "Result", path: str | os.PathLike[str], audit: "Audit | None" = None
) -> None:
    trials = _drawn_trials(result)
    if audit:
        named = audit.example_parameters.iloc[trials.pop("config/row")].reset_index(drop=True)
        trials = pd.concat([trials, named.add_prefix("config/")], axis=1)
    with matplotlib.rc_context(figures.STYLE):
        images = {
            name: figures.as_data_uri(each)
            for name, each in _figures(result, trials, audit).items()
        }
    page = _TEMPLATES.get_template("page.html").render(
        _words(result, audit),
        images=images,
        leaders=_leaderboard(trials, _LEADERS),
        failures=_failures(result),
        drawn=len(trials),
    )
    with writing(path) as file:
        file.write_text(page, encoding="utf-8", errors="backslashreplace")


def notebook_view(result: "Result") -> str:
    leaders = _leaderboard(_drawn_trials(result), 5)
    return _TEMPLATES.get_template("notebook.html").render(_words(result, None), leaders=leaders)


def _words(result: "Result", audit: "Audit | None") -> dict[str, Any]:
    source, ladder = audit or result, result.ladder
    gate, evidence = source.gate, source.evidence
    reason = wording.gate_reason(gate, ladder)
    return {
        "result": result,
        "audit": audit,
        "headline": audit.verdict if audit else wording.headline(result),
        "winner": "" if audit else wording.configuration(result.best_config),
        "status": wording.state_note(result),
        "gate_verdict": wording.gate_verdict(gate, ladder),
        "gate_reason": reason,
        "rung_rows": reason and wording.rung_rows(gate, ladder, evidence, shown_rungs(gate, 12)),
        "bill": wording.bill(result),
        "risk": "" if audit else wording.risk(result),
        "luck": wording.luck(evidence),
        "is_luck": evidence.signal and not evidence.signal.detected,
    }


def _drawn_trials(result: "Result") -> pd.DataFrame:
    """The best, and an even spread of the others."""
    stride = sum(result.counts.values()) // figures.MOST_DRAWN + 1
    best = f"SELECT id FROM trials WHERE status = '{COMPLETE}' ORDER BY score DESC, id LIMIT 200"
    return trial_table(
        result.snapshot, result.ladder, result.gate, f"(id % {stride} = 0 OR id IN ({best}))"
    )


def _figures(result: "Result", trials: pd.DataFrame, audit: "Audit | None") -> dict[str, Any]:
    gate, noun, sign = (audit or result).gate, result.ladder.noun, SIGNS[result.mode]
    drawn = {}
    if gate.verdict in ("open", "closed"):
        sample = audit.curves if audit else result.snapshot.matrix("curve", sample_of(gate))
        drawn["rho"] = figures.rho_by_rung(gate, noun)
        drawn["ranks"] = figures.cheap_against_final(
            sample, gate.rung if gate.verdict == "open" else 1, noun
        )
    scored = trials[trials.status != FAILED]
    if scored.score.notna().any():
        by_id = result.snapshot.matrix(
            "curve", f"id IN ({','.join(map(str, scored.trial))}) ORDER BY id"
        )
        curves = by_id[scored.trial.argsort().argsort()]
        drawn["lines"] = figures.trial_lines(
            curves, (scored.status == COMPLETE).tolist(), result.gate, noun, sign
        )
    if result.best_score is not None:
        columns = ["trial", "status", "score", "spent"]
        rows = result.snapshot.select(f"id, status, {sign} * score, spent")
        drawn["spend"] = figures.best_against_spend(
            pd.DataFrame(rows, columns=columns), result.full_cost, sign
        )
        parameters = parameters_of(scored)
        varied = parameters.loc[:, parameters.map(str).nunique() > 1].iloc[
            :, : figures.MOST_PARAMETERS
        ]
        if varied.size:
            drawn["parameters"] = figures.parameters_against_score(varied, scored, sign)
    return drawn


def _leaderboard(trials: pd.DataFrame, count: int) -> list[list[str]]:
    best = trials[trials.status == COMPLETE].head(count)
    table = pd.concat(
        [best[["score", "trial"]], parameters_of(best).iloc[:, :_MOST_COLUMNS]], axis=1
    )
    rows = [[place, *row] for place, row in enumerate(table.itertuples(index=False), start=1)]
    return [list(map(_cell, row)) for row in (["#", *table.columns], *rows)] if rows else []


def _cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else f"{value:.6g}"
    return f"{value!s:.300}"


def _failures(result: "Result") -> list[dict[str, Any]]:
    """The commonest causes, each with one example. Causes that differ only in numbers are one."""
    causes = defaultdict(list)
    for trial_id, reason in result.snapshot.select("id, reason", f"status = '{FAILED}'"):
        causes[re.sub(r"[\d.]+", "", reason.rpartition("): ")[2])[:80]].append(trial_id)
    commonest = sorted(causes.values(), key=len, reverse=True)[:_MOST_CAUSES]
    return [
        {"count": len(ids), "reason": trial.reason, "trace": trial.trace[-5000:]}
        for ids in commonest
        for trial in result.snapshot.trials(f"id = {ids[0]}")
    ]
