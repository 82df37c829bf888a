import sys

import pytest

from kohonet import SOM, VectorQuantizer
from kohonet.errors import MissingExtraError, ParameterError


@pytest.mark.parametrize("device", ["gpu", "mps", "cuda:", "cuda:-1", None, 0])
def test_an_unknown_device_is_refused(X, device):
    with pytest.raises(ParameterError, match="device must be 'cpu', 'cuda'"):
        SOM(device=device).fit(X)


def test_a_gpu_without_pytorch_names_the_extra(X, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(MissingExtraError, match=r"\[gpu\]"):
        SOM(device="cuda").fit(X)


@pytest.mark.parametrize("kind", [SOM, VectorQuantizer])
def test_online_training_on_a_gpu_is_refused(X, kind):
    for method in (kind(device="cuda", algorithm="online").fit, kind(device="cuda").partial_fit):
        with pytest.raises(ParameterError, match=r"Online training .* device 'cuda' cannot"):
            method(X)
