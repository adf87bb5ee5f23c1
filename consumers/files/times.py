"""The column that says when each row happened."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa

from consumers.errors import UserError
from streambayes.inputs.columns import read_numbers
from streambayes.inputs.reading import Reading

_LATEST = 1e11  # seconds since 1970. A later Unix time is in a finer unit.
_TIMESTAMPS = (pa.timestamp("us"), pa.timestamp("us", "UTC"))


class Times:
    """Checks the whole column first. All times are seconds since 1970."""

    def __init__(self, name: str, pieces: Iterable[pa.Array], decimal: str | None) -> None:
        self.name = name
        self.earliest = np.inf
        self.latest = -np.inf
        self.out_of_order = 0
        """The number of rows that are earlier than a row above them."""
        self._lag = 0.0
        self._rows = 0
        self._reading = Reading("numeric", decimal)
        for piece in pieces:
            self._survey(piece)

    @property
    def mean_lag(self) -> float:
        """How far, on average, a row lies before the latest time above it."""
        return self._lag / max(self._rows, 1)

    def read(self, piece: pa.Array) -> np.ndarray:
        """NaN for a cell that is no time."""
        if pa.types.is_string(piece.type) or pa.types.is_temporal(piece.type):
            for timestamp in _TIMESTAMPS:
                with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
                    piece.slice(0, 1).cast(timestamp, safe=False)  # a failed cast is slow
                    micros = piece.cast(timestamp, safe=False).cast(pa.int64())
                    return micros.to_numpy(zero_copy_only=False) / 1e6
        seconds = read_numbers(piece, self._reading)
        for _ in ("milliseconds", "microseconds", "nanoseconds"):
            seconds = np.where(seconds > _LATEST, seconds / 1e3, seconds)
        return seconds

    def _survey(self, piece: pa.Array) -> None:
        seconds = self.read(piece)
        if not np.isfinite(seconds).all():
            index = int(np.argmin(np.isfinite(seconds)))
            cell = piece[index].as_py()
            found = "nothing" if cell is None else repr(cell)
            raise UserError(
                f"--time: data row {self._rows + index + 1} has {found} in column {self.name!r}. "
                "A time is an ISO date, such as 2024-03-01 or 2024-03-01T09:30:00Z, or a Unix time"
            )
        lag = clock(seconds, self.latest) - seconds
        self.out_of_order += int(np.count_nonzero(lag))
        self._lag += float(lag.sum())
        self._rows += len(seconds)
        self.earliest = min(self.earliest, float(seconds.min()))
        self.latest = max(self.latest, float(seconds.max()))


def clock(times: np.ndarray, start: float) -> np.ndarray:
    """At each row, the latest time so far."""
    return np.maximum(np.maximum.accumulate(times), start)
