"""Halving by a fixed step: 100 books of 120 minutes, read 20 at a time, keeping half each round.

    python experiments/examples/books.py

It takes 3,920 minutes, where reading them all takes 12,000.
"""

import numpy as np

import fidgate_ray as fg

QUALITY = np.random.default_rng(0).normal(size=100)


def enjoyment(config, sitting):
    return QUALITY[config["book"]] + np.random.normal(0, 0.5)


study = fg.Study(enjoyment, {"book": range(100)}, folds=6, costs=20, mode="max")

if __name__ == "__main__":
    print(study.tune(policy="halving", gate=False, eta=2, step=1, workers=0))
