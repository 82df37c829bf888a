"""Streamed files as rows to train on."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from kohonet.jobs.inputs import Batch, TableFiles, ahead
from kohonet.models.table_map import TableMap
from kohonet.tables.encoding import Encoder
from kohonet.tables.schema import Schema
from kohonet.training.sources import Answer, Source, StreamSource


class SampledSource(StreamSource):
    """Sums come from all the rows. A row that is asked for by number comes from the sample, which saves a pass."""

    def __init__(self, source: StreamSource, sample: NDArray) -> None:
        self.source, self.sample, self.shape = source, sample, source.shape

    def fold(self, question: Callable[[Source], Answer]) -> Answer:
        self.source.n_jobs, self.source.device = self.n_jobs, self.device
        return self.source.fold(question)

    def take(self, numbers: NDArray[np.intp]) -> NDArray:
        return self.sample[numbers * len(self.sample) // len(self)]


def encoded_source(files: TableFiles, sample: Batch, on_cluster: bool, model: TableMap) -> Source:
    """The files' rows, encoded afresh in each pass. On a cluster, each file is read by a worker."""
    schema, encoder = model.schema_, model.encoder_
    files.conventions.keep_to(schema.columns)
    source: StreamSource
    if on_cluster:
        from kohonet.training.dask_source import DaskSource  # Dask is optional

        streams = [partial(_encoded, part, schema, encoder) for part in files.apart()]
        source = DaskSource.of_streams(streams, encoder.n_features, list(filter(None, files.lengths)))
    else:
        source = StreamSource(partial(_encoded, files, schema, encoder), files.n_rows, encoder.n_features)
    return SampledSource(source, model.encode(sample.legible).matrix)


def _encoded(files: TableFiles, schema: Schema, encoder: Encoder) -> Iterator[NDArray]:
    def encode(batch: Batch) -> NDArray:
        with files.locating(batch):
            return encoder.encode(schema.parse(batch.legible).frame)

    return ahead(map(encode, files.batches(n_features=encoder.n_features)))
