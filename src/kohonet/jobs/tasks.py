"""Fitting, predicting, reporting and reclustering, from files to files."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kohonet.analysis.placement import Placement
from kohonet.errors import ParameterError
from kohonet.jobs.inputs import Batch, TableFiles
from kohonet.jobs.labelling import Labeller, as_typed, input_columns
from kohonet.jobs.outputs import Outputs
from kohonet.jobs.source import encoded_source
from kohonet.models.persistence import save
from kohonet.models.reporting import build_report
from kohonet.models.som import SOM
from kohonet.models.table_map import TableMap
from kohonet.storage.files import making_folder
from kohonet.tables.columns import Column
from kohonet.tables.reading import find_format
from kohonet.tables.words import match_names
from kohonet.tables.writing import write_batches, write_table
from kohonet.training.cluster import connect
from kohonet.training.devices import check_device

FCS_OPTIONS = ("compensate", "arcsinh")


@dataclass(frozen=True)
class Study:
    """A model and the table that it is about. If the table is streamed, `batch` and `placed` hold a sample."""

    model: TableMap
    files: TableFiles
    batch: Batch
    placed: Placement

    @property
    def is_sample(self) -> bool:
        return len(self.batch) < self.files.n_rows

    def write_all(self, outputs: Outputs, format: str, **page: Any) -> Labeller:
        """Write the model, the rows, the clusters and the report, which `page` sets as for `build_report`."""
        labeller = Labeller(self.model, self.files)
        with outputs.writing() as (model, rows, clusters, report):
            if self.is_sample:
                write_batches(labeller.label_all(), rows, format)
                self.model.recount(labeller.hits)
            else:
                write_table(labeller.label(self.batch, self.placed), rows, format)
            save(self.model, model)
            write_table(self.model.profiles(), clusters)
            self._write_page(report, labeller.hits, page)
        return labeller

    def write_report(self, outputs: Outputs, **page: Any) -> Labeller:
        labeller = Labeller(self.model, self.files)
        if self.is_sample:
            labeller.count_all()
        else:
            labeller.place(self.batch, self.placed)
        with outputs.writing() as (report,):
            self._write_page(report, labeller.hits, page)
        return labeller

    def _write_page(self, path: Path, hits: NDArray[np.int64], page: dict[str, Any]) -> None:
        build_report(self.model, self.placed, all_hits=hits if self.is_sample else None, **page).write(path)


def fit(files: TableFiles, settings: dict[str, Any], scheduler: str | None = None) -> Study:
    """Train a TableMap with the given settings. With a scheduler, Dask's workers read the files."""
    model = TableMap(**settings, **files.spellings)
    check_device(model.device)
    if files.streamed and model.algorithm == "online":
        raise ParameterError("Online training needs the rows in memory. Use --no-stream, or batch training.")
    with connect(scheduler), making_folder(Path(model.checkpoint or "").parent):
        files.conventions.declared = _declared_columns(model)
        batch = files.read(model.random_state)
        named = [*(model.supplementary or ()), *(model.numeric or ()), *(model.categorical or ()), model.target or ""]
        unclaimed = set(files.carried) - set(match_names(named, files.carried).values())
        model.ignore = [*(model.ignore or ()), *sorted(unclaimed)] or ()
        beyond_sample = len(batch) < files.n_rows or scheduler
        all_rows = partial(encoded_source, files, batch, bool(scheduler)) if beyond_sample else None
        with files.locating(batch):
            placed = as_typed(model.fit_place(batch.legible, all_rows), batch)
    model.fcs_options_ = {name: files.options[name] for name in FCS_OPTIONS if files.options.get(name)}
    return Study(model, files, batch, placed)


def examine(model: Any, files: TableFiles, n_clusters: str | int | None = None) -> Study:
    """Place a table on a saved map, and divide the map anew if `n_clusters` is given. A bare SOM gains clusters."""
    if not isinstance(model, TableMap | SOM):
        raise ParameterError(f"This needs a map (a TableMap, a SOM or a .cod map); got a {type(model).__name__}.")
    _read_as_in_training(model, files)
    batch = files.read()
    with files.locating(batch):
        if isinstance(model, SOM):
            names = input_columns(model, batch.cells, files)
            inputs_first = batch.legible[list(dict.fromkeys([*names, *batch.cells.columns]))]
            model, n_clusters = TableMap.from_som(model, inputs_first, n_clusters or "auto"), None
        placed = as_typed(model.place(batch.legible), batch)
    if n_clusters is not None:
        placed = model.recluster(placed, n_clusters).place(placed)
    return Study(model, files, batch, placed)


def predict(model: Any, files: TableFiles) -> tuple[Labeller, Iterator[pl.DataFrame]]:
    """The labelled rows in batches, which are read as they are asked for."""
    labeller = Labeller(model, files)
    files.conventions.wanted = ("number",)  # all that a model without a schema reads
    _read_as_in_training(model, files)
    return labeller, labeller.label_all()


def _declared_columns(model: TableMap) -> list[Column]:
    words = [Column(name, "text") for name in (*(model.ignore or ()), *(model.categorical or ()))]
    return [*(Column(name, "number", "trained") for name in model.numeric or ()), *words]


def _read_as_in_training(model: Any, files: TableFiles) -> None:
    if isinstance(model, TableMap):
        model.schema_ = model.schema_.preferring(**files.spellings)
        files.conventions.keep_to(model.schema_.columns)
        if find_format(files.paths[0]) == "fcs":
            files.options = model.fcs_options_ | files.options
        files.options = {name: value for name, value in files.options.items() if name != "arcsinh" or value}
