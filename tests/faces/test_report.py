import csv
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fidgate_ray as fg
from tests.helpers import UNIT, cli, fold_table, here, replay

MARKUP = "</pre></td><script>document.title='ran'</script><img src=x>$\\bad{$"
CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")


@pytest.fixture
def awkward():
    def objective(config, fold):
        if config["x"] < 0.1:
            raise ValueError(MARKUP)
        return config["x"] + 0.1 * np.random.normal()

    space = UNIT | {MARKUP: [MARKUP, "=1+1", "@SUM(A1)", -1, None]}
    return here(fg.Study(objective, space, folds=5, mode="max", name=MARKUP), 120, run_dir="run")


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_in_a_browser_text_stays_text_and_every_figure_is_there(awkward):
    page = Path(cli("report", "run")["report"]).resolve()
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
    as_root = ["--no-sandbox"] * (os.geteuid() == 0)
    command = [CHROMIUM, "--headless", *offline, *as_root, "--dump-dom", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    assert "<h1>The best of 120 configurations scores" in dom
    assert "<script" not in dom and "&lt;script&gt;" in dom
    assert [source[:14] for source in re.findall(r'<img src="([^"]*)', dom)] == [
        "data:image/png"
    ] * 5
    assert f"{awkward.counts['failed']} like this" in dom


def test_the_notebook_view_and_the_csv_keep_text_as_text(awkward):
    assert "<script" not in awkward._repr_html_()
    awkward.to_csv("trials.csv")
    with open("trials.csv", encoding="utf-8-sig", newline="") as file:
        cells = {row[f"config/{MARKUP}"] for row in csv.DictReader(file)}
    assert cells == {MARKUP, "'=1+1", "'@SUM(A1)", "-1", ""}


def test_a_run_may_be_named_by_its_file(awkward):
    assert fg.load("run/run.sqlite").best_score == awkward.best_score
    assert cli("status", "run/run.sqlite")["spent"] == awkward.spent
    page = cli("report", "run/run.sqlite")["report"]
    assert page == "run/report.html" and "The best of 120" in Path(page).read_text()


def test_a_large_run_makes_a_small_page():
    replay(fold_table(rows=100_000, folds=4)).report("page.html")
    assert Path("page.html").stat().st_size < 2_000_000


@pytest.mark.parametrize("table", [np.ones((30, 3)), np.ones((1, 1)), fold_table(noise=50)])
def test_degenerate_runs_have_a_page(table):
    replay(table, "curve").report("page.html")
    assert "Leaderboard" in Path("page.html").read_text()


def test_a_run_with_no_score_yet_has_a_page():
    here(
        fg.Study(lambda c, f: fg.load("run").report("page.html") or 1, {}, folds=1, mode="max"),
        run_dir="run",
    )
    assert "There is no winner" in Path("page.html").read_text()


def test_an_audit_has_a_page():
    pd.DataFrame(fold_table(rows=50)).add_prefix("fold").assign(depth=range(50)).to_csv(
        "scores.csv"
    )
    page = Path(cli("report", "scores.csv", "--mode", "max")["report"]).read_text()
    assert "Plain ASHA would have found the best" in page and "<th>depth</th>" in page


@pytest.mark.parametrize("write", ["report", "to_csv"])
def test_an_output_gets_its_folder_or_a_plain_error(awkward, write):
    getattr(awkward, write)("new/folder/output")
    assert Path("new/folder/output").stat().st_size
    with pytest.raises(fg.UsageError, match="Give another path"):
        getattr(awkward, write)("new/folder")
