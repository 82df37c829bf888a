"""Which processor finds the winners. PyTorch is imported only if a device asks for it."""

import re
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
