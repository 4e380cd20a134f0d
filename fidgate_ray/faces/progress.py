"""Live progress on stderr: a bar on a terminal, and plain lines anywhere else."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich import progress as bars
from rich.console import Console

from fidgate_ray.driver.loop import Watcher
from fidgate_ray.records.progress import Progress
from fidgate_ray.records.trial import FAILED, PRUNED

_LINE_EVERY_S = 5.0


def describe(progress: Progress) -> str:
    counts = progress.counts
    parts = [
        f"{progress.done:,}" + (f"/{progress.total:,}" if progress.total else "") + " done",
        f"{counts.get(PRUNED, 0):,} pruned",
        f"{counts.get(FAILED, 0):,} failed",
    ]
    if progress.best_score is not None:
        parts.append(f"best {progress.best_score:.6g}")
    if progress.seconds_left is not None and progress.phase != "done":
        parts.append(f"{timedelta(seconds=round(progress.seconds_left))} left")
    return f"{progress.phase}: {', '.join(parts)}"


@contextmanager
def watching(enabled: bool) -> Iterator[Watcher | None]:
    if not enabled:
        yield None
    elif not sys.stderr.isatty():
        yield _Lines()
    else:
        columns = bars.SpinnerColumn(), bars.BarColumn(16), bars.TextColumn("{task.description}")
        console = Console(stderr=True)
        with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("starting", total=None)
            yield lambda now: bar.update(
                task, description=describe(now), total=now.total, completed=now.done
            )


class _Lines:
    def __init__(self) -> None:
        self._phase = ""
        self._next_line = 0.0

    def __call__(self, progress: Progress) -> None:
        if progress.phase != self._phase or time.monotonic() >= self._next_line:
            self._phase, self._next_line = progress.phase, time.monotonic() + _LINE_EVERY_S
            print(describe(progress), file=sys.stderr, flush=True)
