import importlib.util
import os

import pytest

if os.environ.get("CI") != "true" and not importlib.util.find_spec("jax"):
    collect_ignore_glob = ["test_*.py"]


def _platforms():
    """Decided without starting JAX, which would take a GPU's memory during collection."""
    import declops

    has_plugin = any(importlib.util.find_spec(f"jax_cuda{major}_plugin") for major in (12, 13))
    return ["cpu", "cuda"] if has_plugin and "cuda:0" in declops.devices() else ["cpu"]


@pytest.fixture(params=_platforms())
def device(request):
    """JAX's default device during the test, which has JAX's default of 32 bits."""
    import jax

    found = jax.devices(request.param)[0]
    with jax.default_device(found), jax.enable_x64(False):
        yield found


@pytest.fixture
def x64(device):
    import jax

    with jax.enable_x64(True):
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"CI may not skip it: {report.longrepr}"
    return report
