"""Objectives that cost nothing, or only time, and that note when their worker began."""

import math
import os
import time
from pathlib import Path

FOLDS = 8


def score(x, fold):
    return x + 0.1 * math.sin(1e4 * x * (fold + 1))


class Workload:
    """The clock starts once every worker has begun, which leaves start-up out for us and peers."""

    def __init__(self, seconds=0.0, *, uneven=False):
        self.seconds, self.uneven = seconds, uneven
        self.log = Path(f"log-{os.urandom(4).hex()}").resolve()
        self.has_begun = False

    def __call__(self, config, fold):
        if self.seconds or not self.has_begun:
            self.has_begun = True
            with open(self.log, "a") as log:
                print(os.getpid(), time.time(), file=log)
        if self.seconds:
            hundredfold = 100 ** (config["x"] * 1e4 * (fold + 1) % 1) / 21.5  # Its mean is 1.
            time.sleep(self.seconds * (hundredfold if self.uneven else 1))
        return score(config["x"], fold)

    def steps(self, config):
        return (self(config, step) for step in range(FOLDS))

    def _starts(self):
        return [(pid, float(at)) for pid, at in map(str.split, self.log.read_text().splitlines())]

    def seconds_since_the_first_call(self):
        return time.time() - min(at for _, at in self._starts())

    def fold_rate(self):
        """Folds a second, from when the last worker began until now."""
        now, starts = time.time(), self._starts()
        began = max(dict(reversed(starts)).values())
        return sum(at >= began for _, at in starts) / (now - began)


class BareActor:
    def __init__(self, workload):
        self.workload = workload

    def run(self, xs):
        return [self.workload({"x": x}, fold) for x in xs for fold in range(FOLDS)]
