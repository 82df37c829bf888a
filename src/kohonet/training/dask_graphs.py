"""Running tasks on Dask as one layer of a graph. With a `delayed` for each, planning them takes quadratic time."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import add
from typing import Any
from uuid import uuid4

import dask.array as da
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, GraphNode, Task, TaskRef

FAN_IN = 8  # values that one task of a tree adds


class Graph:
    """Tasks, which may refer to each other and to some `inputs`."""

    def __init__(self, inputs: Iterable[Delayed]) -> None:
        self.inputs, self.name = list(inputs), uuid4().hex
        self.tasks: dict[tuple[str, int], GraphNode] = {}
        self.counts: Counter[str] = Counter()

    def task(self, label: str, function: Any, *arguments: Any) -> TaskRef:
        """Add a call, and return a reference to its result. A Delayed argument must be one of the inputs."""
        key = self._new_key(label)
        self.tasks[key] = Task(key, function, *(TaskRef(a.key) if isinstance(a, Delayed) else a for a in arguments))
        return TaskRef(key)

    def share(self, value: Any) -> TaskRef:
        """A reference to a value that each worker is sent once, however many of its tasks need it."""
        key = self._new_key("shared")
        self.tasks[key] = DataNode(key, value)
        return TaskRef(key)

    def sum(self, terms: Sequence[TaskRef], label: str) -> None:
        """Add results in order, as a tree whose root has the label. Its shape is fixed, and so is the rounding."""
        while len(terms) > FAN_IN:
            terms = [self.task("add", _add, *terms[start : start + FAN_IN]) for start in range(0, len(terms), FAN_IN)]
        self.task(label, _add, *terms)

    def persist(self, label: str) -> list[Delayed]:
        """Run the graph on the active scheduler. The results of the tasks with the label stay where they are made."""
        name = f"{label}-{self.name}"
        graph = HighLevelGraph.from_collections(name, self.tasks, self.inputs)
        holder = da.Array(graph, name, ((1,) * self.counts[label],), dtype=object).persist(optimize_graph=False)
        return holder.to_delayed(optimize_graph=False).tolist()

    def _new_key(self, label: str) -> tuple[str, int]:
        self.counts[label] += 1
        return f"{label}-{self.name}", self.counts[label] - 1


def _add(*terms: Any) -> Any:
    return reduce(add, terms)
