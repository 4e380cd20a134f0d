from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV

import fidgate_ray as fg
from tests.helpers import cli, fold_table, here, running_means, table_study

SCORES = fold_table(rows=40, folds=11, noise=1.2).round(4)
RHO = [spearmanr(column, SCORES.mean(axis=1)).statistic for column in running_means(SCORES).T]
WIDE = pd.DataFrame(SCORES, columns=[f"fold{n}" for n in range(11)])
WIDE.insert(0, "config", [f"modèle {n}" for n in range(40)])
LONG = WIDE.melt("config", var_name="fold", value_name="score").sample(frac=1, random_state=0)
CLEAN = WIDE.to_csv(index=False)


def audit_of(content, **options):
    Path("results.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return fg.audit("results.csv", **{"mode": "max", "shuffles": 1} | options)


SAVED = {
    "clean": CLEAN,
    "index column": WIDE.to_csv(),
    "sorted by name": WIDE.sort_index(axis=1).to_csv(index=False),
    "semicolons and decimal commas": WIDE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": WIDE.to_csv(index=False, decimal=","),
    "tabs in UTF-16": WIDE.to_csv(index=False, sep="\t").encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "typeset minus signs": WIDE.assign(config=range(40)).to_csv().replace("-", "\u2212"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "capitals and spaces": CLEAN.replace("fold", " Fold "),
    "title and blank rows": "Results, March 2026\n\n"
    + CLEAN.replace("\n", "\n,,,,,,,,,,,\n", 3)
    + "\n\n",
    "padded title": "Results" + "," * 11 + "\n" + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "footer": CLEAN + "Average" + ",0.5" * 11 + "\n",
    "header repeated": CLEAN + CLEAN.splitlines()[0],
    "units": CLEAN.replace("\n", "\n" + ",-" * 11 + "\n", 1),
    "long with stray spaces": LONG.to_csv(index=False).replace("modèle 7,", "modèle\xa07 ,", 1),
    "long": LONG.to_csv(index=False),
    "long with a parameter": LONG.assign(depth=3)
    .rename(columns={"score": "Accuracy"})
    .to_csv(sep=";"),
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them(name):
    found = audit_of(SAVED[name])
    assert found.gate.rho == pytest.approx(RHO)
    assert found.to_dict()["policies"] == audit_of(CLEAN).to_dict()["policies"]


@pytest.mark.parametrize("name", ["λ±°", "modèle", "模型"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_names_are_read_as_they_were_written(name, encoding):
    found = audit_of(WIDE.assign(config=[name] + ["other"] * 39).to_csv().encode(encoding))
    assert set(found.example_parameters.config) == {name, "other"}


@pytest.mark.parametrize("table", [WIDE, LONG, LONG.set_index(["config", "fold"])])
def test_parquet(table):
    table.to_parquet("results.parquet")
    assert cli("audit", "results.parquet", "--mode", "max")["gate"]["rho"] == pytest.approx(RHO)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CLEAN, {"mode": None}, "--mode max"),
        (CLEAN.replace("fold", "s"), {}, "--kind folds"),
        (CLEAN.replace("fold3", "fold2"), {}, "Two columns are called 'fold2'"),
        (CLEAN.replace(str(SCORES[5, 5]), "about 1"), {}, "'about 1', which is not a number"),
        (CLEAN.replace(".", ","), {}, "more cells|regular table"),
        (CLEAN.partition("\n")[2], {}, "needs a header|Two columns"),
        (CLEAN.partition("\n")[0], {}, "no rows"),
        ("", {}, "empty"),
        (WIDE.to_parquet(), {}, "not text"),
        (WIDE.assign(fold2=np.nan).to_csv(), {}, "No configuration has a score at rung 3 of 11"),
        ('id,fold0,fold1\na,950,"1,020"\nb,"1,100",990\n', {}, "thousands or decimals"),
        (pd.concat([LONG, LONG[:1]]).to_csv(index=False), {}, "more than one score"),
        (LONG.assign(a=LONG.score).rename(columns={"score": "b"}).to_csv(), {}, "--metric"),
    ],
    ids=range(13),
)
def test_what_is_ambiguous_or_broken_is_named(content, options, message):
    with pytest.raises(fg.UsageError, match=message):
        audit_of(content, **options)


def test_failed_rows_are_counted_and_pruned_rows_are_called_a_bias():
    table = WIDE.astype(object)
    table.iloc[0, 4], table.iloc[1, 2] = "#DIV/0!", np.nan
    table.iloc[2:5, 3:] = np.nan
    found = audit_of(table.to_csv(index=False))
    assert (found.gate.size, found.failed, found.stopped) == (35, 2, 3)
    assert "biased sample" in " ".join(str(found).split())


@pytest.mark.filterwarnings("ignore")
def test_cv_results_say_their_direction_and_kind():
    grid = {"alpha": [-1, *np.geomspace(0.01, 1000, 25)]}
    search = GridSearchCV(
        Ridge(), grid, scoring=["r2", "neg_max_error"], refit=False, return_train_score=True
    )
    results = pd.DataFrame(
        search.fit(*make_regression(60, 5, noise=30, random_state=0)).cv_results_
    )
    results.sort_values("rank_test_r2").to_csv("cv.csv")
    with pytest.raises(fg.UsageError, match="--metric"):
        fg.audit("cv.csv")
    found = fg.audit("cv.csv", metric="r2", shuffles=2)
    assert found.failed == 1
    assert found.gate.rho[0] == pytest.approx(
        spearmanr(results.split0_test_r2[1:], results.mean_test_r2[1:]).statistic
    )
    assert "GatedSearchCV" in found.settings[0]


def test_our_own_run():
    here(table_study(SCORES), policy="full", run_dir="run")
    assert fg.audit("run", shuffles=1).gate.rho == pytest.approx(RHO)


def test_lower_is_better_curves_with_uneven_epochs():
    curves = pd.DataFrame(
        -running_means(SCORES)[:, [0, 4, 10]], columns=["epoch_1", "epoch_5", "epoch_11"]
    )
    found = audit_of(curves.to_csv(), mode="min")
    assert found.example.best_score == pytest.approx(-SCORES.mean(axis=1).max())
    assert found.example.full_cost == 40 * 11
