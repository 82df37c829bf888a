"""Dask collections and PyTorch tensors, told apart without importing either library."""

import sys
from typing import Any

import numpy as np


def is_dask(data: Any) -> bool:
    dask = sys.modules.get("dask")
    return dask is not None and not isinstance(data, np.ndarray) and dask.is_dask_collection(data)


def is_tensor(data: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(data, torch.Tensor)


def in_memory(data: Any) -> Any:
    """A Dask collection computed, or a tensor on any device as a NumPy array. Anything else stays as it is."""
    if not is_tensor(data):
        return data.compute() if is_dask(data) else data
    dense = data.detach().to_dense().cpu()
    return (dense.float() if dense.is_floating_point() and dense.itemsize < 4 else dense).numpy()
