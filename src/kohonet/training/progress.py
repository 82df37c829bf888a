"""A progress bar on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator

PATIENCE = 2.0  # seconds before a fit counts as long


def with_progress[Step](
    steps: Iterable[Step], total: int | None, verbose: bool | int | None, label: str = "Training"
) -> Iterator[Step]:
    """Pass the steps through. With `verbose=None`, a bar appears on a terminal once they have taken a while."""
    steps, done = iter(steps), 0
    if not verbose:
        watched = verbose is None and sys.stderr is not None and sys.stderr.isatty()
        deadline = time.monotonic() + PATIENCE
        for step in steps:
            yield step
            done += 1
            if watched and time.monotonic() > deadline:
                break
        else:
            return

    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=not verbose, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total, completed=done)
        for step in steps:
            bar.advance(task)
            yield step
