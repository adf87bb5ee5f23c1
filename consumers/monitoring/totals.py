"""Counts that add up across commits and workers, and their stored form."""

from __future__ import annotations

from collections.abc import Iterable

import msgspec

from consumers.errors import UserError
from consumers.scoring.tally import Tally, add_sums

VERSION = 1


class Totals(msgspec.Struct):
    events: int = 0
    tally: Tally = msgspec.field(default_factory=Tally)
    dead_letters: dict[str, int] = msgspec.field(default_factory=dict)  # by reason
    dropped: dict[str, int] = msgspec.field(default_factory=dict)  # by reason
    drifts: dict[str, int] = msgspec.field(default_factory=dict)  # by direction

    def __add__(self, other: Totals) -> Totals:
        return Totals(*map(add_sums, msgspec.structs.astuple(self), msgspec.structs.astuple(other)))

    @property
    def labels(self) -> int:
        return round(self.tally.answered + self.tally.unanswered)

    def to_bytes(self) -> bytes:
        tally = msgspec.structs.replace(self.tally, rankings={})
        return bytes([VERSION]) + msgspec.msgpack.encode(msgspec.structs.replace(self, tally=tally))

    @classmethod
    def from_bytes(cls, stored: Iterable[bytes]) -> Totals:
        """The sum of stored totals. Empty bytes count as nothing."""
        total = cls()
        for data in filter(None, stored):
            if data[0] != VERSION:
                raise UserError(
                    f"the stored monitoring totals have version {data[0]}, and this release reads "
                    f"{VERSION}; run the release that wrote them, or use a new kafka.group"
                )
            total += msgspec.msgpack.decode(data[1:], type=cls)
        return total
