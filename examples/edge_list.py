"""Reads an edge list as graph collections, data frames and spreadsheets save them."""

import codecs
import csv
import gzip
import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

FIRST_TITLES = {"source", "src", "from", "fromnodeid", "node1", "id1", "cited", "head"}
SECOND_TITLES = {"target", "dst", "dest", "destination", "to", "tonodeid", "node2", "id2"}
SECOND_TITLES |= {"citing", "tail"}
# A spreadsheet's error values, such as #N/A and #REF!, only look like comments.
COMMENT = re.compile(r'\s*"?(#(?!N/A|[A-Z/0]+[!?]|#+[\t,;])|%|//|```)|sep=.$')
NUMBER = re.compile(r"[+-]?\d+(\.\d*)?([eE][+-]?\d{1,2})?")
SPACED_PAIR = re.compile(r"[^\s,;|]+ +[^\s,;|]+ +[{#]")
GROUPED_DIGITS = re.compile(r"\d{1,3}([,'\u2019\s]\d{3})+")


class EdgeListError(ValueError):
    pass


class EdgeList(NamedTuple):
    """Nodes are numbered in the order in which they first appear."""

    nodes: int
    first: NDArray[np.int64]
    second: NDArray[np.int64]
    notes: list[str]


class Row(NamedTuple):
    line: int
    cells: list[str]


def _text(data: bytes) -> str:
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.decompress(data)
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return data.decode("utf-16")
    except (EOFError, zlib.error, UnicodeDecodeError) as error:
        raise EdgeListError(f"the file is damaged: {error}") from error
    if b"\0" in data:
        raise EdgeListError("this is not a text file; save it as CSV in UTF-8")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("latin-1")  # Ids need only stay distinct.


def _rows(text: str) -> list[Row]:
    lines = [
        (number, line)
        for number, line in enumerate(re.split(r"\r*\n|\r", text.rstrip("\x1a")), 1)
        if line.strip() and not COMMENT.match(line)
    ]
    if text.startswith("%%MatrixMarket"):
        del lines[:1]  # the matrix's size
    sample = [re.sub(r'"[^"]*"', "x", line).strip() for _, line in lines[:1000]]
    spaced = sum(bool(SPACED_PAIR.match(line)) for line in sample)
    counts = {mark: sum(mark in line for line in sample) for mark in "\t;|,"}
    if 2 * spaced > len(sample) and "\t" not in "".join(sample):
        counts = {}  # Any comma belongs to the attributes that follow the nodes.
    delimiter = next((mark for mark, count in counts.items() if 2 * count > len(sample)), " ")
    rows = []
    for number, line in lines:
        if delimiter == " ":
            line = " ".join(line.split())
        try:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise EdgeListError(f"line {number}: {error}") from error
        cells = [cell.strip() for cell in cells]
        if delimiter == "\t" and re.fullmatch(r"\d+\s+\d+", line):
            cells = line.split()  # typed by hand, with spaces or with tabs to align it
        if any(cells):
            rows.append(Row(number, cells))
    # Spreadsheets may leave whole columns empty.
    used = sorted({column for row in rows for column, cell in enumerate(row.cells) if cell})
    return [Row(line, [cells[c] for c in used if c < len(cells)]) for line, cells in rows]


def _number(cell: str) -> Decimal | None:
    if GROUPED_DIGITS.fullmatch(cell):
        cell = re.sub(r"\D", "", cell)
    return Decimal(cell) if NUMBER.fullmatch(cell) else None


def _titled_columns(row: Row) -> list[int] | None:
    titles = [re.sub(r"[\W_]", "", cell).lower() for cell in row.cells]
    found = [
        next(
            (at for at, title in enumerate(titles) if {title, title.removesuffix("id")} & known), -1
        )
        for known in (FIRST_TITLES, SECOND_TITLES)
    ]
    return None if -1 in found else found


def _heading_length(rows: list[Row], columns: Sequence[int]) -> int:
    """How many rows at the top are titles."""
    for count, row in enumerate(rows[:10], 1):
        if _titled_columns(row):
            return count
    if not rows or not _mostly_numbers(rows, columns):
        return 0
    return next(at for at, row in enumerate(rows) if any(_number(c) is not None for c in row.cells))


def _cell(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""


def _mostly_numbers(rows: list[Row], columns: Sequence[int]) -> bool:
    """Whether nodes are numbered, so that a word among them is a title or a mistake."""
    return all(
        2 * sum(_number(_cell(row, column)) is not None for row in rows) >= len(rows)
        for column in columns
    )


def _node(row: Row, column: int, numbered: bool) -> str | Decimal:
    cell = _cell(row, column)
    if not cell:
        raise EdgeListError(f"line {row.line}: no node in column {column + 1} of {row.cells}")
    if not numbered:
        return unicodedata.normalize("NFC", cell)
    number = _number(cell)
    if number is None or number != number.to_integral_value():
        raise EdgeListError(
            f"line {row.line}: {cell!r} is not a whole number, as the other nodes are; "
            "mend the line, start it with #, or choose other --columns"
        )
    if re.fullmatch(r"[1-9]\d{0,2}\.000", cell):
        raise EdgeListError(
            f"line {row.line}: {cell!r} could be {number:.0f} or {number * 1000:.0f}; "
            "save the nodes as plain digits"
        )
    if re.fullmatch(r"\d\.\d{1,5}E\+(1[1-9]|[2-9]\d)", cell):
        raise EdgeListError(
            f"line {row.line}: {cell!r} has lost digits in a spreadsheet; save the nodes as text"
        )
    return number


def _lookalikes(names: Iterable[str]) -> list[str]:
    """Notes on names that may be one node, typed in two ways."""
    spellings: dict[str, list[str]] = {}
    for name in names:
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        spellings.setdefault(plain, []).append(name)
    return [f"{alike} are taken as different nodes" for alike in spellings.values() if alike[1:]]


def read_edge_list(
    path: Path, header: bool | None = None, columns: Sequence[int] | None = None
) -> EdgeList:
    """Nodes are whole numbers or names. `columns` counts from 1."""
    rows = _rows(_text(path.read_bytes()))
    at = [column - 1 for column in columns] if columns else [0, 1]
    skipped = _heading_length(rows, at) if header is None else int(header)
    heading, rows = rows[:skipped], rows[skipped:]
    if not rows:
        raise EdgeListError("there are no edges")
    notes = [f"line {row.line} is taken as a heading: {row.cells}" for row in heading]
    if heading and not columns:
        # A data frame's own row numbers come first, under no title.
        at = _titled_columns(heading[-1]) or (at if heading[-1].cells[0] else [1, 2])
    if len(rows[0].cells) > 2 and not columns:
        notes.append(f"the nodes are columns {at[0] + 1} and {at[1] + 1}; --columns picks others")
    numbered = _mostly_numbers(rows, at)
    if not numbered and not heading and header is None:
        notes.append(f"line {rows[0].line} is taken as an edge; give --header if it holds titles")

    ids: dict[str | Decimal, int] = {}
    ends = [[ids.setdefault(_node(row, c, numbered), len(ids)) for c in at] for row in rows]
    notes += _lookalikes(node for node in ids if isinstance(node, str))[:5]
    first, second = np.array(ends, np.int64).T
    return EdgeList(len(ids), first, second, notes)
