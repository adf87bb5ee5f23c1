"""Counts that add up across commits and workers, and their stored form."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import msgspec
import zstandard
from msgspec.structs import astuple, replace

from consumers.errors import UserError
from consumers.scoring.tally import FEWEST_ROWS, Tally, add_sums

VERSION = 2
MOST_CLASSES = 50  # that scores keep apart
MOST_COUNTED_CLASSES = 100


class Totals(msgspec.Struct):
    events: int = 0
    labels: int = 0
    classes: dict[Any, float] = {}  # labels by class, by their weights, answered or not
    tally: Tally = msgspec.field(default_factory=Tally)
    dead_letters: dict[str, int] = {}  # by reason
    dropped: dict[str, int] = {}  # by reason
    drifts: dict[str, int] = {}  # by direction

    def __add__(self, other: Totals) -> Totals:
        return Totals(*map(add_sums, astuple(self), astuple(other)))

    def bounded(self, known: Collection[Any] | None) -> Totals:
        """These totals in a bounded size. `known` holds the model's classes, if it has a list."""
        counts = {y: rows for y, rows in self.classes.items() if known is None or y in known}
        if len(counts) > MOST_COUNTED_CLASSES:
            # On a tie the newest stays, so that a real class can rise among one-off labels.
            newest_first: Any = Counter(dict(reversed(counts.items())))
            staying = dict(newest_first.most_common(MOST_COUNTED_CLASSES))
            counts = {label: rows for label, rows in counts.items() if label in staying}
        totals = replace(self, classes=counts)
        return replace(totals, tally=self.tally.pooled(totals.kept_classes))

    @property
    def kept_classes(self) -> set[Any]:
        """The classes that scores keep apart. Of many, only the commonest are."""
        counts: Any = Counter(self.classes)
        if len(counts) <= MOST_CLASSES:
            return set(counts)
        return {label for label, rows in counts.most_common(MOST_CLASSES) if rows >= FEWEST_ROWS}

    def to_bytes(self, most_bytes: float = math.inf) -> bytes:
        """To fit `most_bytes`, the rarer classes are pooled."""
        data = bytes([VERSION]) + zstandard.compress(msgspec.msgpack.encode(self), 1)
        if len(data) <= most_bytes or not self.classes:
            return data
        counts: Any = Counter(self.classes)
        return self.bounded(dict(counts.most_common(len(counts) // 2))).to_bytes(most_bytes)

    @classmethod
    def from_bytes(cls, stored: Iterable[bytes]) -> Totals:
        """The sum of stored totals. Empty bytes count as nothing."""
        return sum(map(_decode, filter(None, stored)), cls())


def _decode(data: bytes) -> Totals:
    if data[0] not in (1, VERSION):
        raise UserError(
            f"the stored monitoring totals have version {data[0]}, and this release reads up to "
            f"{VERSION}; run the release that wrote them, or use a new kafka.group"
        )
    if data[0] == 1:
        return _from_version_1(msgspec.msgpack.decode(data[1:], type=Totals))
    return msgspec.msgpack.decode(zstandard.decompress(data[1:]), type=Totals)


def _from_version_1(totals: Totals) -> Totals:
    """Every row had weight 1, and only the tally counted labels."""
    tally = replace(totals.tally, rows=round(totals.tally.answered))
    labels = round(tally.answered + tally.unanswered)
    return replace(totals, tally=tally, labels=labels, classes=dict(tally.support))
