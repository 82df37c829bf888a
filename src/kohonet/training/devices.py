"""Which processor finds the winners. PyTorch is imported only if a device asks for it."""

import re
import sys
from typing import Any

from kohonet.checks import require
from kohonet.errors import ParameterError

CPU = "cpu"  # the Numba kernels
TORCH_CPU = "torch:cpu"  # the GPU's code on CPU tensors, which is how it is tested


def check_device(device: Any) -> str:
    """The name of a device that this machine has."""
    name = str(device)
    if name == CPU:
        return name
    cuda = re.fullmatch(r"cuda(?::(0|[1-9][0-9]*))?", name)
    if not cuda and name != TORCH_CPU:
        raise ParameterError(f"device must be 'cpu', 'cuda', 'cuda:N' or '{TORCH_CPU}'; got {device!r}.")
    torch = require("torch", "gpu")
    if cuda and not torch.cuda.is_available():
        built = torch.backends.cuda.is_built()
        cause = "finds no GPU. Check the driver" if built else "was built without CUDA. Install a build with it"
        raise ParameterError(f"device is {name!r}, but PyTorch {torch.__version__} {cause}, or use device 'cpu'.")
    if cuda and int(cuda[1] or 0) >= (count := torch.cuda.device_count()):
        raise ParameterError(f"device is {name!r}, but this machine's last GPU is 'cuda:{count - 1}'.")
    return name


def is_tensor(data: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(data, torch.Tensor)


def from_tensor(data: Any) -> Any:
    """A tensor on any device as a NumPy array. Anything else stays as it is."""
    if not is_tensor(data):
        return data
    dense = data.detach().to_dense().cpu()
    return (dense.float() if dense.is_floating_point() and dense.itemsize < 4 else dense).numpy()
