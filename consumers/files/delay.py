"""Holds rows back until their labels are due."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from consumers.files.dataset import Batch


def with_due(batches: Iterable[Batch], delay: int) -> Iterator[tuple[Batch, Batch]]:
    """Pair each batch with the rows whose labels arrive during it.

    Row i's label arrives just after row i + delay, so the due rows line up with the batch's last
    rows. A final, empty batch comes with the labels that are still outstanding.
    """
    waiting = None
    for batch in batches:
        names = batch.features.column_names
        rows = pa.table(
            [batch.ids, batch.labels, *batch.features.columns],
            list(map(str, range(len(names) + 2))),
        )
        waiting = rows if waiting is None else pa.concat_tables([waiting, rows])
        due = max(len(waiting) - delay, 0)
        yield batch, _batch(waiting.slice(0, due), names)
        waiting = waiting.slice(due)
    if waiting:
        yield _batch(waiting.slice(0, 0), names), _batch(waiting, names)


def _batch(rows: pa.Table, names: list[str]) -> Batch:
    ids, labels, *columns = rows.columns
    return Batch(ids, pa.table(columns, names), labels)
