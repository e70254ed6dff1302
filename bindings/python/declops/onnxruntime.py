"""Runs the indexing nodes of an ONNX model in declops, under ONNX Runtime."""

from __future__ import annotations

import os
import threading
from pathlib import Path
from typing import Protocol

import onnxruntime

from . import _runtime

__all__ = ["get_library", "session"]

_REGISTERED_NAME = "declops"
_THREADS_KEY = "ep.declopsexecutionprovider.threads"
# ONNX Runtime cannot list the providers of a SessionOptions, so this entry marks one that has ours.
_DEVICE_KEY = "declops.device"

_lock = threading.Lock()


class _ModelProto(Protocol):
    def SerializeToString(self) -> bytes: ...


def get_library() -> str:
    """The path of the plugin, for a host that registers it itself."""
    library = Path(_runtime.get_library()).with_name("libdeclops_onnxruntime.so")
    if not library.exists():
        raise RuntimeError(
            "this declops was built without ONNX Runtime's headers, so it has no execution "
            "provider. With micromamba or conda installed, run this in a checkout:\n"
            "  DECLOPS_ONNXRUNTIME_INCLUDE=$(bindings/onnxruntime/fetch_headers.sh) "
            "pip install --force-reinstall --no-deps ."
        )
    return str(library)


def session(
    model: str | os.PathLike[str] | bytes | _ModelProto,
    device: str = "cpu",
    options: onnxruntime.SessionOptions | None = None,
) -> onnxruntime.InferenceSession:
    """An InferenceSession in which declops runs the nodes that it can, and the host the rest.

    `model` is a path, a serialized model or an onnx.ModelProto. `device` is "cpu", "cuda" or
    "cuda:N". The provider is added to `options`, after any that they hold; they may be used again
    for the same device.
    """
    if options is None:
        options = onnxruntime.SessionOptions()
    with _lock:
        _add_provider(options, "cuda:0" if device == "cuda" else device)
    if not isinstance(model, str | bytes | os.PathLike):
        if not hasattr(model, "SerializeToString"):
            raise TypeError(f"a model is a path, bytes or a ModelProto, not {type(model).__name__}")
        model = model.SerializeToString()
    # With the fallback on, a failure would quietly give a session without the provider.
    return onnxruntime.InferenceSession(model, options, enable_fallback=False)


def _offered_devices() -> dict[str, onnxruntime.OrtEpDevice]:
    return {
        offer.ep_metadata["device"]: offer
        for offer in onnxruntime.get_ep_devices()
        if offer.ep_vendor == "declops"
    }


def _find_device(device: str) -> onnxruntime.OrtEpDevice:
    library = get_library()
    if tuple(map(int, onnxruntime.__version__.split(".")[:2])) < (1, 24):
        raise RuntimeError(f"declops needs onnxruntime 1.24 or later: {onnxruntime.__version__}")
    if not _offered_devices():
        onnxruntime.register_execution_provider_library(_REGISTERED_NAME, library)
    offers = _offered_devices()
    if device not in offers:
        raise ValueError(f"there is no device {device!r}; declops has {', '.join(offers)}")
    return offers[device]


def _entry(options: onnxruntime.SessionOptions, key: str) -> str | None:
    try:
        return str(options.get_session_config_entry(key))
    except RuntimeError:
        return None


def _add_provider(options: onnxruntime.SessionOptions, device: str) -> None:
    offer = _find_device(device)
    added = _entry(options, _DEVICE_KEY)
    if added is None:
        # By name, the host may quietly use its own provider in place of ours.
        options.add_provider_for_devices([offer], {})
        options.add_session_config_entry(_DEVICE_KEY, device)
    elif added != device:
        raise ValueError(f"these options were used for {added}; make new ones for {device}")
    threads = options.intra_op_num_threads
    if threads > 0 and _entry(options, _THREADS_KEY) != str(threads):
        options.add_session_config_entry(_THREADS_KEY, str(threads))
