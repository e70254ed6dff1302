"""Reads an edge list.

A line holds two whole-number ids, separated by spaces, tabs, commas or semicolons. `#` starts a
comment. Any other line that is not blank is an error.
"""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# What a spreadsheet saves in place of an id, such as #N/A or #REF!, is no comment.
LOST_ID = re.compile(r"#(N/A|[A-Z/0]+[!?])")


class EdgeListError(ValueError):
    pass


class EdgeList(NamedTuple):
    """Nodes are numbered in the order in which they first appear."""

    nodes: int
    first: NDArray[np.int64]
    second: NDArray[np.int64]


def read_edge_list(path: Path, skip: int = 0) -> EdgeList:
    """`skip` is the number of lines in the file's header."""
    number, line = 0, ""

    def lines() -> Iterator[str]:
        nonlocal number, line  # NumPy's own count of rows leaves out comments and blank lines.
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for line in file:
                number += 1
                if number > skip and LOST_ID.match(line):
                    raise ValueError(line)
                yield line.replace(",", " ").replace(";", " ")

    try:
        # NumPy only warns of an empty file and, before 2.3, of a fraction that it cuts off.
        with warnings.catch_warnings(action="error"):
            edges = np.loadtxt(lines(), [("ends", np.int64, 2)], skiprows=skip, ndmin=1)
    except UserWarning:
        raise EdgeListError("there are no edges") from None
    except ValueError:
        raise EdgeListError(
            f"line {number}: {line.strip()[:80]!r} is not two whole numbers of 64 bits in UTF-8; "
            f"if the header ends there, give --skip {number}"
        ) from None

    _, first_seen, ends = np.unique(edges["ends"].ravel(), return_index=True, return_inverse=True)
    first, second = first_seen.argsort().argsort()[ends].reshape(-1, 2).T
    return EdgeList(len(first_seen), first, second)
