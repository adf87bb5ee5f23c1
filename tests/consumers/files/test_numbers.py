import math

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from consumers.files.numbers import read_number_cells
from streambayes.inputs.reading import Reading

PIECES = ["1", "0", "23", "456", "999", ",", ".", "-", " ", "$", "€", "NA", "e"]
CELLS = st.none() | st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)
READINGS = st.builds(
    Reading,
    st.just("numeric"),
    st.sampled_from([None, ".", ","]),
    st.sampled_from([Reading("numeric").missing, frozenset({"-999"})]),
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(CELLS, min_size=1, max_size=20), READINGS)
def test_a_column_gives_what_the_library_gives_for_each_cell(cells, reading):
    numbers, unreadable = read_number_cells(pa.array(cells, pa.string()), reading)
    expected = list(map(reading.number, cells))
    np.testing.assert_array_equal(np.where(abs(numbers) > 1e100, np.nan, numbers), expected)
    assert unreadable <= sum(map(math.isnan, expected))
