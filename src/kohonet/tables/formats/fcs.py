"""Flow cytometry files, through flowio."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kohonet.checks import require
from kohonet.errors import DataError
from kohonet.tables.cells import Cells, ReadOptions
from kohonet.tables.words import distinct_names

_NO_MARKERS = ("fsc", "ssc", "time", "event")
_RAW_ABOVE = 1000  # transformed intensities stay near 10, raw ones reach 100,000


def read_fcs(path: Path, options: ReadOptions) -> Iterator[Cells]:
    flowio = require("flowio", "fcs")
    try:
        with path.open("rb") as file:
            sample = flowio.FlowData(file, ignore_offset_error=True)
        events = sample.as_array()
    except flowio.exceptions.MultipleDataSetsError as error:
        raise DataError("It holds several data sets. Export each as an FCS file of its own.") from error
    except Exception as error:  # flowio lets through whatever its parsing meets
        raise DataError(f"It is damaged, or is no FCS file ({type(error).__name__}: {error}).") from error
    names = distinct_names(sample.pnn_labels)
    if not names or events.shape != (sample.event_count, len(names)):
        raise DataError("It is damaged: its events do not match the channels and the count that it states.")
    markers = [index for index, name in enumerate(names) if not name.lower().startswith(_NO_MARKERS)]
    warnings = []
    if options.compensate:
        _compensate(events, sample)
    if options.arcsinh:
        events[:, markers] = np.arcsinh(events[:, markers] / options.arcsinh)
    elif markers and len(events) and np.median(events[:, markers].max(axis=0)) > _RAW_ABOVE:
        warnings.append(
            "The intensities look raw. Consider --compensate, and --arcsinh 150 (flow) or --arcsinh 5 (mass cytometry)."
        )
    stains = zip(names, map(str.strip, sample.pns_labels), strict=True)
    legend = ", ".join(f"{name} is {stain}" for name, stain in stains if stain not in ("", name))
    guesses = [f"Columns have the channels' names: {legend}."] if legend else []
    carried = tuple(name for name in names if name.lower() == "time")
    step = options.batch_rows(*events.shape)
    for start in range(0, max(len(events), 1), step):
        yield Cells(pl.DataFrame(events[start : start + step], names, orient="row"), path, guesses, warnings, carried)


def _compensate(events: np.ndarray, sample: Any) -> None:
    """Undo the spillover in place. The keyword holds a count, that many channels, then the matrix by rows."""
    keyword = sample.text.get("spillover") or sample.text.get("spill")
    if not keyword:
        raise DataError("It has no spillover matrix to compensate with. Leave out --compensate.")
    count, *fields = (field.strip() for field in keyword.split(","))
    try:
        n_channels = int(count)
        channels = [_channel(name, sample.pnn_labels) for name in fields[:n_channels]]
        spillover = np.array(fields[n_channels:], dtype=float).reshape(n_channels, n_channels)
        events[:, channels] = events[:, channels] @ np.linalg.inv(spillover)
    except (ValueError, IndexError) as error:
        raise DataError(f"Its spillover matrix cannot be used ({error}). Leave out --compensate.") from error


def _channel(name: str, labels: list[str]) -> int:
    return int(name) - 1 if name.isdecimal() and name not in labels else labels.index(name)
