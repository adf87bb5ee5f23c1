"""What a command wants from a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from consumers.files.settings import ReadSettings
from consumers.messages.settings import MessageSettings
from streambayes.inputs.reading import Reading


@dataclass(frozen=True)
class Request:
    """Column names match in any letter case."""

    label: str | None = None
    """None: the column "label", or if labels are required, the last one."""
    labels: Literal["required", "optional", "unused"] = "required"
    default_label: str | None = None
    """The label of the rows that have none."""
    id: str | None = None
    """None: the column "id", if there is one."""
    time: str | None = None
    key: str | None = None
    """The column that has a model for each of its values."""
    kinds: Mapping[str, str] = field(default_factory=dict)
    model_kinds: Mapping[str, str] = field(default_factory=dict)
    """As `kinds`, but the file may lack these columns."""
    model_readings: Mapping[str, Reading] = field(default_factory=dict)
    """Of a model that has learned already, for the formats that a file does not show."""
    other_kind: str | None = None
    """Of the columns that neither names."""
    messages: MessageSettings = field(default_factory=MessageSettings)
    """The usual names of the id, the label and the envelope."""
    read: ReadSettings = field(default_factory=ReadSettings)

    @property
    def label_name(self) -> str:
        return self.label or self.messages.label_field

    @property
    def id_name(self) -> str:
        return self.id or self.messages.id_field
