"""Reaching a Dask cluster. Nothing listens on a port unless the user asks for "local", and then on loopback only."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

from kohonet.checks import require
from kohonet.eager import imports_are_lazy
from kohonet.errors import KohonetError, ParameterError

LOOPBACK = "127.0.0.1"
PATIENCE = 10  # seconds, for a scheduler to answer


@contextmanager
def connect(scheduler: str | None) -> Iterator[None]:
    """Within the block, Dask's work goes to the scheduler at an address, or with "local" to new worker processes."""
    if scheduler is None:
        yield
        return
    distributed = require("distributed", "dask")
    with ExitStack() as stack:
        cluster = stack.enter_context(local_cluster()) if scheduler == "local" else scheduler
        try:
            stack.enter_context(distributed.Client(cluster, timeout=PATIENCE))
        except (OSError, ValueError) as error:
            raise ParameterError(
                f"Cannot reach a Dask scheduler at {scheduler!r} ({error}). "
                "Give the address of one that is running, as tcp://HOST:PORT, or 'local' to start one."
            ) from error
        try:
            yield
        except distributed.KilledWorker as error:
            raise KohonetError(
                "One part of the rows killed every worker that tried it. Give them more memory."
            ) from error
        except (CancelledError, distributed.comm.CommClosedError) as error:
            raise KohonetError(f"Lost the Dask scheduler at {scheduler!r}. Start it, and run this again.") from error


def local_cluster(n_workers: int | None = None, threads_per_worker: int | None = None) -> Any:
    """Worker processes that share this machine's cores, with no dashboard."""
    return require("distributed", "dask").LocalCluster(
        n_workers=n_workers,
        threads_per_worker=threads_per_worker,
        processes=not imports_are_lazy(),  # a new process would import Dask lazily, which fails
        protocol="tcp://",
        host=LOOPBACK,
        dashboard_address=None,
        # Even with no dashboard the scheduler serves HTTP, and would take the dashboard's usual port for it.
        scheduler_kwargs={"dashboard_address": f"{LOOPBACK}:0"},
        silence_logs=logging.CRITICAL,  # a worker's error is raised in the caller as well
    )
