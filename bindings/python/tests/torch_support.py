"""The devices on which a test that uses PyTorch runs."""

import pytest
import torch

import declops

HAS_GPU = "cuda:0" in declops.devices() and torch.cuda.is_available()
NEEDS_GPU = pytest.mark.skipif(not HAS_GPU, reason="no GPU")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NEEDS_GPU)])
