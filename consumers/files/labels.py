"""The label column: its classes, their spelling and their type."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from consumers.errors import UserError
from consumers.files.column_types import as_text
from consumers.files.formats.scan import Scan
from consumers.files.notes import listing
from streambayes.inputs.values import MISSING, Label
from streambayes.limits import MOST_CLASSES

_MOST_SPELLINGS = 10 * MOST_CLASSES
_FEW_CLASSES = 20
_MOST_LETTER_PAIRS = 3  # such as "y" and "Y"; with more, letter case is what tells classes apart
_WHOLE = re.compile(r"([-+]?(?:0|[1-9][0-9]{0,17}))(?:[.,]0*)?")
_WORD_JOINER = re.compile(r"(?<=[^\W\d_]{2})[-_](?=[^\W\d_]{2})")  # but not that of "A-" or "1-2"
_EXPONENT = re.compile(r"[-+]?[0-9](\.[0-9]+)?[eE][-+][0-9]{2}")


class Labels:
    """Reads the whole column first, and so knows every class before the first row is used."""

    def __init__(self, name: str, pieces: Iterable[pa.Array], scan: Scan) -> None:
        self.name = name
        self._scan = scan
        cells, type_ = self._count_cells(pieces)
        texts = {cell: self._as_text(cell) for cell in cells}
        spellings: Counter[str] = Counter()
        for cell, text in texts.items():
            if text is not None:
                spellings[text] += cells[cell]
        self.unlabelled = cells.total() - spellings.total()
        """The number of rows that have no label of their own."""
        default = scan.request.default_label
        if default is not None:
            default = default.strip()
            spellings[default] += 0
        class_of = self._classes(spellings, type_)
        self.default: Label | None = None if default is None else class_of[default]
        self.counts: Counter[Label] = Counter()
        """The rows of each class, the default label's included."""
        labels = {cell: self.default if t is None else class_of[t] for cell, t in texts.items()}
        for cell, label in labels.items():
            if label is not None:
                self.counts[label] += cells[cell]
        self._check(spellings)
        positions = {label: position for position, label in enumerate(self.counts)}
        self._positions = {cell: positions.get(label, -1) for cell, label in labels.items()}  # type: ignore[arg-type]
        self._dictionary = pa.array(list(self.counts) or pa.nulls(0, pa.string()))

    def read(self, piece: pa.Array) -> pa.DictionaryArray:
        """The labels of a piece of the column. Every piece gets the same dictionary."""
        cells = _comparable(piece).dictionary_encode(null_encoding="encode")
        known = [self._positions[cell] for cell in cells.dictionary.to_pylist()]
        positions = np.array(known, np.int32).take(cells.indices.to_numpy())
        indices = pa.array(positions, mask=positions < 0 if -1 in known else None)
        return pa.DictionaryArray.from_arrays(indices, self._dictionary, safe=False)

    def _count_cells(self, pieces: Iterable[pa.Array]) -> tuple[Counter[Any], pa.DataType]:
        cells: Counter[Any] = Counter()
        type_ = pa.string()
        for piece in pieces:
            type_ = piece.type
            if pa.types.is_nested(type_):
                raise UserError(f"column {self.name!r} holds lists, but a row has one label")
            values, counts = pc.value_counts(_comparable(piece)).flatten()
            cells.update(dict(zip(values.to_pylist(), counts.to_pylist(), strict=True)))
            if len(cells) > _MOST_SPELLINGS:
                raise self._too_many()
        return cells, type_

    def _as_text(self, cell: Any) -> str | None:
        markers = self._scan.request.read.markers
        text = cell.decode(errors="replace") if isinstance(cell, bytes) else as_text(cell) or ""
        text = unicodedata.normalize("NFC", text).strip()
        return None if not text or text in (MISSING if markers is None else markers) else text

    def _classes(self, spellings: Counter[str], type_: pa.DataType) -> dict[str, Label]:
        """The class that each spelling stands for."""
        scan = self._scan
        keeps_text = scan.typed and pa.types.is_string(type_) and self.name not in scan.untyped
        readers: list[Callable[[str], Label | None]] = [] if keeps_text else [_flag, _whole]
        if readers and not scan.request.read.exact_labels:
            readers.append(_bit)
        if pa.types.is_floating(type_):
            readers.append(_fraction)
        for reader in readers:
            labels = {text: reader(text) for text in spellings}
            if None not in labels.values():
                return labels  # type: ignore[return-value]
        if scan.request.read.exact_labels:
            return {text: text for text in spellings}
        return self._merge_spellings(spellings)

    def _merge_spellings(self, spellings: Counter[str]) -> dict[str, Label]:
        """Spellings that differ in case, spacing or a full stop take the commonest among them."""
        letters = [text for text in spellings if len(text) == 1]
        case_matters = len(letters) - len(set(map(str.casefold, letters))) > _MOST_LETTER_PAIRS
        groups: dict[str, list[str]] = defaultdict(list)
        for text in spellings:
            groups[text if case_matters else _without_spelling(text)].append(text)
        class_of: dict[str, Label] = {}
        for group in groups.values():
            usual = max(group, key=lambda text: (not text.endswith("."), spellings[text]))
            class_of |= dict.fromkeys(group, usual)
        merged = [f"{text!r} as {label!r}" for text, label in class_of.items() if text != label]
        if merged:
            self._scan.notes.add(
                f"Labels that differ only in spelling are one class: {', '.join(merged[:5])}"
                f"{', ...' * (len(merged) > 5)}. --read exact_labels=true keeps them apart."
            )
        return class_of

    def _check(self, spellings: Collection[str]) -> None:
        notes = self._scan.notes
        classes = len(self.counts)
        rows = self.counts.total()
        if classes > MOST_CLASSES:
            raise self._too_many()
        if self._scan.header is not None and self.name in spellings:
            notes.add(
                f"{self.name!r} is also a class. "
                "If the file has no header, pass --read header=false."
            )
        if classes > max(rows / 2, _FEW_CLASSES):
            notes.add(
                f"Column {self.name!r} has {classes:,} classes in {rows:,} rows, so few can "
                "be learned. A label is a class, not a quantity; --label names another column."
            )
        if self.default is not None and self.default not in self.counts:
            raise UserError(
                f"--default-label: every row has a label, and none is {self.default!r}. "
                f"The classes are {listing(self.counts)}"
            )

    def _too_many(self) -> UserError:
        return UserError(
            f"column {self.name!r} has over {MOST_CLASSES:,} different values, too many for "
            "classes. Name the label column with --label"
        )


def label_list(labels: pa.DictionaryArray) -> list[Label | None]:
    """As `to_pylist`, but with one object for each class, which is many times quicker."""
    classes = np.array([*labels.dictionary.to_pylist(), None], object)
    return classes.take(labels.indices.fill_null(-1).to_numpy()).tolist()


def _comparable(piece: pa.Array) -> pa.Array:
    """The piece without NaN, which equals nothing, and with a type even if it is all null."""
    if pa.types.is_floating(piece.type):
        return pc.if_else(pc.is_finite(piece), piece, None)
    return piece.cast(pa.string()) if pa.types.is_null(piece.type) else piece


def _flag(text: str) -> bool | None:
    return {"true": True, "false": False}.get(text.lower())


def _bit(text: str) -> int | None:
    """For a column in which some rows say 1 and 0, and others true and false."""
    number = _whole(text) if _flag(text) is None else int(text.lower() == "true")
    return number if number in (0, 1) else None


def _whole(text: str) -> int | None:
    """Also as 1.0, as +1, or as NumPy's 1.000e+00. A code such as 007 is no number."""
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    if _EXPONENT.fullmatch(text) and float(text).is_integer() and abs(float(text)) < 1e15:
        return int(float(text))
    match = _WHOLE.fullmatch(text)
    return int(match[1]) if match else None


def _fraction(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _without_spelling(text: str) -> str:
    """A capital inside a word that starts without one, as in "hId", is there on purpose."""
    if (whole := _whole(text)) is not None:
        return str(whole)
    letters = _WORD_JOINER.sub(" ", unicodedata.normalize("NFKC", text))
    letters = " ".join(word if word[0].islower() else word.casefold() for word in letters.split())
    visible = (c for c in letters if c.isspace() or unicodedata.category(c) not in ("Cc", "Cf"))
    plain = " ".join("".join(visible).split()).strip("'\"")
    return plain.rstrip(". ") or text
