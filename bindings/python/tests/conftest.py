import os

import pytest
from hypothesis import HealthCheck, settings

from array_kinds import KINDS

# JAX would otherwise take most of the GPU's memory from the other frameworks.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# For the tests of shard_map. JAX reads it once, in whichever test uses JAX first.
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "4")

settings.register_profile(
    "declops",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("DECLOPS_TEST_EXAMPLES", "30")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("declops")


@pytest.fixture(params=KINDS)
def kind(request):
    """Each kind of array on each device. `only_kinds` narrows it."""
    with KINDS[request.param]() as made:
        yield made
