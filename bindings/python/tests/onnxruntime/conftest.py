import os

import pytest

import declops
import declops.onnxruntime


@pytest.fixture(scope="session", autouse=True)
def _require_provider():
    try:
        declops.onnxruntime.get_library()
    except RuntimeError as error:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(str(error).partition(". ")[0])


@pytest.fixture(scope="session")
def gpu():
    if "cuda:0" not in declops.devices():
        pytest.skip("no GPU")
    return "cuda"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("gpu")
