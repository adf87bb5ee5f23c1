"""Columns that are separated, or aligned, by spaces."""

import re
from bisect import bisect
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, groupby, pairwise

import numpy as np
import pyarrow as pa

from consumers.files.formats.grid import tables_of_rows
from consumers.files.formats.header import Row, is_figure, is_rule, usual_shape
from consumers.files.formats.scan import Scan
from consumers.files.formats.text import Text

Splitter = Callable[[str], Row]

_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')
_BARE_WORD = re.compile(r"\S+")
_USUAL_SHARE = 0.8  # of the lines, which must have the same number of words


def find_splitter(head: list[str]) -> Splitter | None:
    """How to cut a line into cells; None if the lines are no table of several columns."""
    paragraph = _longest_paragraph(head)
    width, count = usual_shape([words(line) for line in paragraph])
    if width > 1 and count == len(paragraph):
        return words
    names = len(words(paragraph[0])) if paragraph else 0
    if borders := _borders(paragraph):
        # One line that is out of step closes gaps. It must be refused, and not join columns.
        gaps_are_closed = len(borders) + 1 < names == width
        return words if gaps_are_closed else partial(_cells_between, borders)
    if width > 1 and names > 1 and count >= _USUAL_SHARE * (len(paragraph) - 1):
        return words
    return None


def tables(text: Text, split: Splitter, scan: Scan) -> Iterator[pa.Table]:
    return tables_of_rows(enumerate(_rows(text, split), text.skipped + 1), scan)


def _rows(text: Text, split: Splitter) -> Iterator[Row]:
    """A last line that stands alone, as a footnote does, is one cell."""
    after_gap = False
    for line, following in pairwise(chain(text, [""])):
        alone = after_gap and not following
        yield [line.strip()] if alone else split(line)
        after_gap = not line.strip()


def words(line: str) -> Row:
    """A "#" before the first word, as NumPy writes a header, is no cell."""
    line = line.removeprefix("# ")
    if '"' not in line:
        return line.split()
    return [bare or quoted.replace('""', '"') for quoted, bare in _WORD.findall(line)]


def _longest_paragraph(lines: list[str]) -> list[str]:
    lines = [line.rstrip() for line in lines if not is_rule([line.strip()])]
    paragraphs = [list(group) for is_text, group in groupby(lines, bool) if is_text]
    return max(paragraphs, key=len, default=[])


def _borders(lines: list[str]) -> list[float]:
    """The middle of each gap that runs through all the lines, and parts two columns."""
    if len(lines) < 3 or not any("  " in line for line in lines):
        return []
    used = np.zeros(max(map(len, lines)) + 2, bool)
    for line in lines:
        for word in _BARE_WORD.finditer(line):
            used[word.start() + 1 : word.end() + 1] = True
    spans = np.flatnonzero(np.diff(used)).reshape(-1, 2).tolist()
    columns = [[line[start:end].strip() for line in lines] for start, end in spans]
    starts = [0] + [i for i in range(1, len(spans)) if columns[i][0] and any(columns[i][1:])]
    borders = []
    for left, right in pairwise(starts):
        # Spans between them are more words of a name, or of text that holds spaces.
        widest = max(range(left, right), key=lambda i: (spans[i + 1][0] - spans[i][1], i))
        holds_numbers = all(is_figure(cell) for cell in columns[left][1:] if cell)
        last = left if holds_numbers and any(columns[left + 1][1:]) else widest
        borders.append((spans[last][1] + spans[last + 1][0]) / 2)
    return borders


def _cells_between(borders: list[float], line: str) -> Row:
    """Each word goes to the column that holds its middle."""
    cells: list[list[str]] = [[] for _ in range(len(borders) + 1)]
    for word in _BARE_WORD.finditer(line):
        cells[bisect(borders, (word.start() + word.end()) / 2)].append(word[0])
    return [" ".join(cell) for cell in cells] if line.strip() else []
