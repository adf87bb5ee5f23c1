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
    header: bool = True
    quotes: bool = True
    decimal: Literal[".", ","] | None = None
    missing: str = "NA,N/A,n/a,#N/A,?,NaN,nan,null,NULL"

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
    def _tab(cls, delimiter: str | None) -> str | None:
        return "\t" if delimiter in ("tab", "\\t") else delimiter
