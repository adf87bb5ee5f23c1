import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from consumers.errors import UserError
from consumers.files.dataset import Batch
from consumers.files.delay import Delay, with_due

DELAYS = st.builds(Delay, rows=st.integers(0, 30)) | st.builds(Delay, seconds=st.integers(0, 30))


def has_arrived(label, row, times, delay):
    if delay.seconds is None:
        return row > label + delay.rows
    return row > label and max(times[: row + 1]) >= max(times[: label + 1]) + delay.seconds


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(-2, 6), min_size=1, max_size=9), min_size=1), DELAYS)
def test_each_row_comes_due_once_and_exactly_that_late(gaps, delay):
    times = np.cumsum(np.concatenate(gaps)).astype(float)
    numbers = pa.arange(0, len(times))
    whole = Batch(numbers, pa.table({"x": numbers}), numbers, pa.array(times))
    starts = np.cumsum([0, *map(len, gaps)])
    batches = [whole.slice(start, len(some)) for start, some in zip(starts, gaps, strict=False)]
    due_rows = []
    for batch, due, known, _ in with_due(batches, delay):
        assert due.ids.to_pylist() == due.labels.to_pylist() == due.features["x"].to_pylist()
        due_rows += due.ids.to_pylist()
        assert known.tolist() == [
            sum(has_arrived(label, row, times, delay) for label in range(row))
            for row in batch.ids.to_pylist()
        ]
        assert not batch.rows or len(due_rows) == known[-1]
    assert due_rows == numbers.to_pylist()
    steps = [step for step in with_due(batches, delay) if step.batch.rows]
    cut = [piece for step in steps for piece in step.without_overlap()]
    assert [row for step in cut for row in step.batch.ids.to_pylist()] == numbers.to_pylist()
    assert [row for step in cut for row in step.due.ids.to_pylist()] == due_rows[
        : steps[-1].known[-1]
    ]
    assert all(row < step.first for step in cut for row in step.due.ids.to_pylist())


@pytest.mark.parametrize(
    ("text", "seconds"), [("7d", 604_800), ("1.5h", 5_400), ("2w", 1_209_600), ("1m 30s", 90)]
)
def test_a_delay_in_time(text, seconds):
    assert Delay.parse(text) == Delay(seconds=seconds)


@pytest.mark.parametrize("text", ["", "-1", "1.5", "7 years", "d", "nan"])
def test_a_bad_delay_shows_good_ones(text):
    with pytest.raises(UserError, match="such as 30s"):
        Delay.parse(text)
