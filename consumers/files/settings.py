"""What `--read KEY=VALUE` can say about a file."""

import io
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator


class ReadSettings(BaseModel):
    """None means: as the file itself shows."""

    model_config = ConfigDict(extra="forbid")

    encoding: str | None = None
    delimiter: str | None = Field(None, min_length=1, max_length=1)
    skip: int | None = Field(None, ge=0)
    header: bool | None = None
    quotes: bool = True
    decimal: Literal[".", ","] | None = None
    missing: str | None = None
    sheet: str | None = None
    exact_labels: bool = False

    @property
    def markers(self) -> list[str] | None:
        """What stands for a missing cell, if not the library's usual markers."""
        if self.missing is None:
            return None
        return [marker.strip() for marker in self.missing.split(",")]

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding)
        except LookupError:
            raise ValueError("not a known text encoding") from None
        return encoding

    @field_validator("delimiter", mode="before")
    @classmethod
    def _by_name(cls, delimiter: str) -> str:
        if delimiter in ('"', "\n", "\r"):
            raise ValueError("a quotation mark or a line end cannot be the delimiter")
        return {"tab": "\t", "\\t": "\t", "space": " "}.get(delimiter, delimiter)
