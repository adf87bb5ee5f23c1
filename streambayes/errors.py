"""The library's own errors."""


class BadRows(ValueError):
    """Rows that cannot be used. The model is unchanged; `reasons` maps row numbers to causes."""

    def __init__(self, reasons: dict[int, str]) -> None:
        super().__init__(reasons)
        self.reasons = reasons

    def __str__(self) -> str:
        first = min(self.reasons)
        others = len(self.reasons) - 1
        more = f" (and {others:,} more bad rows)" if others else ""
        return f"row {first}: {self.reasons[first]}{more}"


class ModelFileError(ValueError):
    """A model file that is damaged, foreign or too new."""
