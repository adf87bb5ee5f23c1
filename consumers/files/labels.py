"""The label column: its classes and their type."""

import re
import unicodedata
from collections.abc import Callable, Collection

from consumers.errors import UserError
from consumers.files import sql
from consumers.files.settings import ReadSettings
from consumers.files.source import Field, Source

MAX_CLASSES = 1_000
_FEW_CLASSES = 20
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0+)?")


def survey_labels(
    source: Source, field: Field, read: ReadSettings, note: Callable[[str], None]
) -> tuple[str, int, int]:
    """Read every label. Returns the SQL that gives them their type, the rows, and the labelled."""
    text = sql.text(field.cell, read)
    counts = dict(
        source.connection.sql(
            f"SELECT {text}, sum(n) FROM (SELECT {field.cell}, count(*) AS n FROM data GROUP BY 1)"
            f" GROUP BY 1 ORDER BY 1 NULLS FIRST LIMIT {MAX_CLASSES + 2}"
        ).fetchall()
    )
    unlabelled = counts.pop(None, 0)
    if len(counts) > MAX_CLASSES:
        raise UserError(
            f"column {field.name!r} has over {MAX_CLASSES:,} different values, too many for "
            "classes. Name the label column with --label"
        )
    type_ = _type(counts, field)
    if type_ == "VARCHAR":
        _note_lookalikes(counts, note)
    if field.type is None and field.name in counts:
        note(
            f"{field.name!r} is also a class. If the file has no header, pass --read header=false."
        )
    labelled = sum(counts.values())
    if len(counts) > max(labelled / 2, _FEW_CLASSES):
        note(
            f"Column {field.name!r} has {len(counts):,} classes in {labelled:,} rows, so few can "
            "be learned. A label is a class, not a quantity; --label names another column."
        )
    return f"({text})::{type_}", labelled + unlabelled, labelled


def _type(labels: Collection[str], field: Field) -> str:
    if field.type == "varchar":
        return "VARCHAR"
    if all(label.lower() in ("true", "false") for label in labels):
        return "BOOLEAN"
    if all(map(_WHOLE.fullmatch, labels)):
        return "BIGINT"
    return "DOUBLE" if field.type in ("float", "double", "decimal") else "VARCHAR"


def _note_lookalikes(labels: Collection[str], note: Callable[[str], None]) -> None:
    seen: dict[str, str] = {}
    for label in labels:
        twin = seen.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        if twin != label:
            note(f"The labels {twin!r} and {label!r} look alike, but count as two classes.")
            return
