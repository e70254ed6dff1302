"""How each peer takes a case's tensors and runs a form."""

import importlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import ModuleType
from typing import Any
from unittest import mock

import torch
from torch import Tensor

from .case import Case, Form, Forms

Call = Callable[[], Any]


class Peer:
    """PyTorch in eager mode, and the base of the others."""

    def __init__(self, device: str) -> None:
        self.device = device

    def forms(self, case: Case) -> Forms:
        return case.eager

    @contextmanager
    def bind(self, case: Case, form: Form) -> Iterator[Call]:
        yield partial(form, case.out, *case.view(*case.inputs))

    @contextmanager
    def mode(self) -> Iterator[None]:
        """Global settings under which its calls run."""
        yield

    def wait(self, result: Any) -> None:
        if self.device == "cuda":
            torch.cuda.synchronize()


class Deterministic(Peer):
    def forms(self, case: Case) -> Forms:
        return {} if case.initial is None else case.eager

    @contextmanager
    def mode(self) -> Iterator[None]:
        # Otherwise the mode also pays for filling each new tensor with NaN.
        settings: Any = importlib.import_module("torch.utils.deterministic")
        settings.fill_uninitialized_memory = False
        torch.use_deterministic_algorithms(True)
        try:
            yield
        finally:
            torch.use_deterministic_algorithms(False)


class Compiled(Peer):
    def forms(self, case: Case) -> Forms:
        return {} if case.compiled is None else {"inductor": case.compiled}

    @contextmanager
    def bind(self, case: Case, form: Form) -> Iterator[Call]:
        # Cases share their forms' code, and would run into the limit on recompiling it.
        torch.compiler.reset()
        with super().bind(case, torch.compile(form, dynamic=False, fullgraph=True)) as call:
            yield call


def import_pyg(name: str) -> ModuleType:
    """PyG 2.8 hands two dataclasses to torch.jit.script as it loads, which PyTorch 2.16 lacks."""
    script = getattr(torch.jit, "script", lambda unchanged: unchanged)
    with mock.patch.object(torch.jit, "script", script, create=True):
        return importlib.import_module(name)


class Geometric(Peer):
    """PyG, in eager mode."""

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self._utils = import_pyg("torch_geometric.utils")

    def forms(self, case: Case) -> Forms:
        return case.pyg(self._utils)


class CompiledGeometric(Geometric, Compiled):
    """The same forms under torch.compile."""


class Sparse(Peer):
    """PyTorch's product of a CSR matrix, which on a GPU is cuSPARSE's."""

    def forms(self, case: Case) -> Forms:
        return case.sparse() if case.sparse else {}


class Arrays(Peer):
    """NumPy or CuPy, on the same memory."""

    def __init__(self, module: str, device: str) -> None:
        super().__init__(device)
        self._xp = importlib.import_module(module)

    def forms(self, case: Case) -> Forms:
        return case.arrays(self._xp)

    @contextmanager
    def bind(self, case: Case, form: Form) -> Iterator[Call]:
        def share(tensor: Tensor) -> Any:
            if tensor.dtype != torch.bfloat16:
                return self._xp.from_dlpack(tensor)
            raw = self._xp.from_dlpack(tensor.view(torch.int16))
            if case.only_moves:
                return raw
            return raw.view(importlib.import_module("ml_dtypes").bfloat16)

        out = list(map(share, case.out)) if isinstance(case.out, list) else share(case.out)
        try:
            yield partial(form, out, *case.view(*map(share, case.inputs)))
        finally:
            if self.device == "cuda":
                self._xp.get_default_memory_pool().free_all_blocks()


class Groupies(Arrays):
    """numpy_groupies with numba. Without numba it would fall back to NumPy, and say nothing."""

    def __init__(self, device: str) -> None:
        super().__init__("numpy", device)
        self._module = importlib.import_module("numpy_groupies.aggregate_numba")

    def forms(self, case: Case) -> Forms:
        return case.groupies(self._module)


def _require_every_core() -> None:
    """OMP_PROC_BIND pins this thread, and a pool that it starts would inherit its one core."""
    threads = torch.get_num_threads()
    if sys.platform == "linux" and (cores := len(os.sched_getaffinity(0))) < threads:
        raise RuntimeError(f"it would get {cores} of {threads} cores; unset OMP_PROC_BIND")


class Jax(Peer):
    """Jitted, with the destination donated so that XLA updates it in place."""

    def __init__(self, device: str) -> None:
        super().__init__(device)
        # By default JAX takes three quarters of the GPU's memory as it starts.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        if device == "cpu":
            _require_every_core()
            os.environ.setdefault("JAX_PLATFORMS", "cpu")
        self._jax = importlib.import_module("jax")
        self._jax.config.update("jax_enable_x64", True)
        self._jax.devices(device)

    def forms(self, case: Case) -> Forms:
        return case.jax(self._jax)

    @contextmanager
    def bind(self, case: Case, form: Form) -> Iterator[Call]:
        share = self._jax.numpy.from_dlpack
        inputs = [share(tensor) for tensor in case.inputs]
        jitted = self._jax.jit(lambda out, *xs: form(out, *case.view(*xs)), donate_argnums=0)
        if case.initial is None:
            yield partial(jitted, None, *inputs)
            return
        dest = share(case.initial).copy()

        def update() -> Any:
            nonlocal dest
            dest = jitted(dest, *inputs)
            return dest

        yield update

    def wait(self, result: Any) -> None:
        self._jax.block_until_ready(result)


# name: (the module it needs, its devices, its class)
PEERS: dict[str, tuple[str, tuple[str, ...], Callable[[str], Peer]]] = {
    "torch": ("torch", ("cpu", "cuda"), Peer),
    "det": ("torch", ("cpu", "cuda"), Deterministic),
    "compile": ("torch", ("cpu", "cuda"), Compiled),
    "csr": ("torch", ("cpu", "cuda"), Sparse),
    "jax": ("jax", ("cpu", "cuda"), Jax),
    "cupy": ("cupy", ("cuda",), partial(Arrays, "cupy")),
    "numpy": ("numpy", ("cpu",), partial(Arrays, "numpy")),
    "pyg": ("torch_geometric", ("cpu", "cuda"), Geometric),
    "pyg_comp": ("torch_geometric", ("cpu", "cuda"), CompiledGeometric),
    "groupies": ("numpy_groupies", ("cpu",), Groupies),
}
