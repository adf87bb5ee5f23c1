"""A data file as batches of ids, attributes and labels."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from consumers.errors import UserError
from consumers.files import sql
from consumers.files.columns import FIRST_ROWS, Attribute, Column, file_mark, plan
from consumers.files.envelopes import unwrapped
from consumers.files.labels import survey_labels
from consumers.files.settings import ReadSettings
from consumers.files.source import Field, Source, explained, open_source
from consumers.messages.settings import MessageSettings

_SAMPLE_CELLS = 30_000
_BATCH_CELLS = 400_000
_BATCH_ROWS = 8_192


@dataclass(frozen=True)
class Request:
    """What a command wants from a file. Column names match in any letter case."""

    label: str | None = None  # None: the column "label", or if labels are required, the last one
    labels: Literal["required", "optional", "unused"] = "required"
    id: str | None = None  # None: the column "id", if there is one
    kinds: Mapping[str, str] = field(default_factory=dict)
    model_kinds: Mapping[str, str] = field(default_factory=dict)  # the file may lack these
    other_kind: str | None = None  # of the columns that neither names
    messages: MessageSettings = field(default_factory=MessageSettings)  # the usual field names
    read: ReadSettings = field(default_factory=ReadSettings)


class Batch(NamedTuple):
    ids: pa.Array
    features: pa.Table
    labels: pa.Array


class Dataset:
    """Checks and samples the whole file first, so that nothing in it surprises a batch."""

    def __init__(self, source: Source, request: Request, note: Callable[[str], None]) -> None:
        self._source, self._request, self._note = source, request, note
        self._use(source.fields)
        id_ = self._find(request.id or request.messages.id_field, request.id and "--id")
        label = self._label_field()
        self.id_name = id_.name if id_ else None
        self._id_sql = "NULL::VARCHAR"
        if id_ is not None:
            gaps = f"FROM data WHERE {id_.cell} ISNULL LIMIT 1"
            whole = id_.type in ("integer", "bigint") and not source.connection.sql(gaps).fetchall()
            self._id_sql = id_.cell if whole else f"nullif(trim({id_.cell}::VARCHAR), '')"
        if label is None:
            self._label_sql, self.labelled = "NULL::VARCHAR", 0
            self.rows: int = source.connection.sql("SELECT count(*) FROM data").fetchall()[0][0]
        else:
            self._label_sql, self.rows, self.labelled = survey_labels(
                source, label, request.read, note
            )
        if request.labels == "required":
            self._require_labels(label)
        self._use(unwrapped(source, request.messages.features_field, (id_, label)))
        self._attributes = self._plan(id_, label)
        self.names = [attribute.name for attribute in self._attributes]
        self.kinds = {a.name: a.kind for a in self._attributes if a.kind}

    def batches(self, most_rows: int | None = None) -> Iterator[Batch]:
        size = min(most_rows or _BATCH_ROWS, _BATCH_ROWS, _BATCH_CELLS // len(self.names))
        groups: dict[str, list[Attribute]] = defaultdict(list)
        for attribute in self._attributes:
            groups[attribute.reader].append(attribute)
        lists = [sql.each((a.cell for a in group), reader) for reader, group in groups.items()]
        selected = enumerate([self._id_sql, self._label_sql, *lists])
        query = f"SELECT {', '.join(f'{value} AS v{i}' for i, value in selected)} FROM data"
        unreadable: Counter[str] = Counter()
        for batch in self._source.connection.sql(query).to_arrow_reader(size):
            ids, labels, *listed = batch.columns
            columns = {}
            for group, rows in zip(groups.values(), listed, strict=True):
                for attribute, column in zip(group, _unzip(rows, len(group)), strict=True):
                    columns[attribute.name] = column
                    if attribute.parsed:
                        unreadable[attribute.name] += pc.is_nan(column).true_count
            yield Batch(ids, pa.table(columns).select(self.names), labels)
        for name, count in (+unreadable).items():
            self._note(f"Cells of {name!r} that are not numbers, and count as missing: {count:,}.")

    def _use(self, fields: list[Field]) -> None:
        self._source = self._source._replace(fields=fields)
        self._by_folded_name: dict[str, list[Field]] = defaultdict(list)
        for each in fields:
            self._by_folded_name[_folded(each.name)].append(each)

    def _find(self, name: str, option: str | None = None) -> Field | None:
        """The field of that name. If `option` asked for it, it must exist."""
        fields, alike = self._source.fields, self._by_folded_name[_folded(name)]
        found = [f for f in alike if f.name == name] or alike
        if len(found) != 1 and option:
            names = listing((f.name for f in fields), 100)
            raise UserError(f"{option}: there is no column {name!r}. The columns are {names}")
        return found[0] if len(found) == 1 else None

    def _label_field(self) -> Field | None:
        request = self._request
        if request.labels == "unused":
            return None
        if request.label is not None:
            return self._find(request.label, "--label")
        label = self._find(request.messages.label_field)
        if label is None and request.labels == "required":
            label = self._source.fields[-1]
            self._note(f"The label is the last column, {label.name!r}; --label names another.")
        return label

    def _require_labels(self, label: Field | None) -> None:
        if not self.rows:
            raise UserError("the file has a header but no rows")
        if not self.labelled and label is not None:
            raise UserError(f"column {label.name!r} is empty. Name the label column with --label")
        if self.labelled < self.rows:
            self._note(
                f"Rows with no label, not learned or scored: {self.rows - self.labelled:,}. "
                "If a class is spelt like a missing cell, such as NA, pass --read missing=''."
            )

    def _plan(self, id_: Field | None, label: Field | None) -> list[Attribute]:
        request = self._request
        asked: dict[Field, tuple[str, str | None]] = {}
        for kinds, option in ((request.model_kinds, None), (request.kinds, "--kind")):
            for name, wanted in kinds.items():
                if found := self._find(name, option):
                    asked[found] = (found.name if option else name, wanted)
        columns = self._sample(
            [f for f in self._source.fields if f != label and (f != id_ or f in asked)]
        )
        mark, attributes = file_mark(columns), []
        doubtful = ",." if self._source.has_semicolons else ","
        for column in columns:
            name, kind = asked.get(column.field, (column.field.name, request.other_kind))
            if kind == "ignore":
                continue
            reason = None if kind else column.why_useless()
            if column.field.beside_envelope and column.field not in asked:
                reason = f"lies outside {request.messages.features_field!r}"
            if reason:
                self._note(f"Left out {name!r}, which {reason}; --kind keeps it.")
                continue
            attributes.append(plan(column, kind, mark, doubtful, request.read)._replace(name=name))
            if kind is None and attributes[-1].kind:
                self._note(f"Reading {name!r} as {attributes[-1].kind}; --kind changes that.")
        if not attributes:
            names = listing(f.name for f in self._source.fields)
            known = f". The model's are {listing(request.model_kinds)}" * bool(request.model_kinds)
            raise UserError(f"none of the columns can serve as an attribute: {names}{known}")
        return attributes

    def _sample(self, fields: list[Field]) -> list[Column]:
        """The first rows, and a repeatable sample of all the others, in file order."""
        if not fields:
            return []
        size = min(2_000, max(80, _SAMPLE_CELLS // len(fields)))
        cells = (f"{f.cell}::VARCHAR" for f in fields)
        table = self._source.connection.sql(
            f"SELECT {sql.each(cells, sql.text(sql.CELL, self._request.read))} AS cells"
            " FROM (SELECT *, row_number() OVER () AS n FROM data)"
            f" WHERE n <= {FIRST_ROWS} OR hash(n) % {max(self.rows, 1)} < {size}"
        ).to_arrow_table()
        columns = _unzip(table["cells"].combine_chunks(), len(fields))
        samples = (values.drop_null().to_pylist() for values in columns)
        return list(map(Column, fields, samples))


def _unzip(rows: pa.ListArray, width: int) -> list[pa.Array]:
    """Lists of one length, as columns."""
    height = len(rows)
    by_column = rows.flatten().take(np.arange(height * width).reshape(height, width).T.ravel())
    return [by_column.slice(i * height, height) for i in range(width)]


def listing(names: Iterable[str], most: int = 10) -> str:
    quoted = list(map(repr, names))
    return ", ".join(quoted[:most]) + ", ..." * (len(quoted) > most)


def _folded(name: str) -> str:
    return normalize("NFC", name).strip().casefold()


@contextmanager
def open_dataset(path: Path, request: Request, note: Callable[[str], None]) -> Iterator[Dataset]:
    """Open a file, or standard input for `-`. `note` is told of every choice made for the user."""
    with open_source(path, request.read, request.messages.features_field, note) as source:
        with explained(path):
            dataset = Dataset(source, request, note)
        yield dataset
