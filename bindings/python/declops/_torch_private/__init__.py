"""All of the package's use of PyTorch's private names.

They may change their meaning with any release. So where there is a slower, public way, they are
used only on the versions that were tested. The rest serve on every version.
"""

import torch

# Add one once tests/torch/test_private.py and tests/test_frameworks.py pass on it.
TESTED_VERSIONS = ("2.10", "2.11", "2.12", "2.13", "2.14", "2.15", "2.16")
IS_TESTED = ".".join(torch.__version__.split(".")[:2]) in TESTED_VERSIONS
