import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from consumers.files.dataset import Batch
from consumers.files.delay import with_due


@given(st.lists(st.integers(1, 9), min_size=1), st.integers(0, 30))
def test_each_row_comes_due_once_and_exactly_that_late(sizes, delay):
    batches, start = [], 0
    for size in sizes:
        numbers = pa.arange(start, start := start + size)
        batches.append(Batch(numbers, pa.table({"x": numbers}), numbers))
    seen, due_rows = 0, []
    for batch, due in with_due(batches, delay):
        assert due.ids.to_pylist() == due.labels.to_pylist() == due.features["x"].to_pylist()
        seen += len(batch.ids)
        due_rows += due.ids.to_pylist()
        if len(batch.ids):
            assert len(due_rows) == max(seen - delay, 0)
    assert due_rows == list(range(start))
