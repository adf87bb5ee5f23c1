"""Learns a table of numbers, for a model that neither forgets nor learns weights."""

from streambayes.columnar.chunk import Chunk
from streambayes.engine.arithmetic import choose, larger, smaller
from streambayes.engine.compiler import kernel
from streambayes.engine.fields import Vector
from streambayes.engine.threads import let_threads_run, resume
from streambayes.evidence.state import State
from streambayes.inputs.codes import index_of
from streambayes.inputs.rows import Rows
from streambayes.inputs.values import LARGEST
from streambayes.statistics.coverage import Coverage, is_spike
from streambayes.statistics.moments import Moments, add_group
from streambayes.statistics.prior import learn_prior


@kernel
def _sort_by_class(chunk: Chunk, rows: Rows, classes: int, first: int, n: int) -> bool:
    """Order the rows by a counting sort. Fails unless each has a known class to learn."""
    labels = rows.labels
    ends = chunk.class_end
    order = chunk.row_number
    strangers = 0
    for r in range(first, first + n):
        strangers += (labels[r] < 0) | (labels[r] >= classes)
    if strangers:
        return False
    for c in range(classes):
        ends[c] = 0
    for r in range(first, first + n):
        ends[labels[r]] += 1
    start = 0
    for c in range(classes):
        count = ends[c]
        ends[c] = start
        start += count
    for r in range(first, first + n):
        order[ends[labels[r]]] = r
        ends[labels[r]] += 1
    return True


@kernel
def _gather(chunk: Chunk, rows: Rows, n: int) -> None:
    order = chunk.row_number
    values = rows.values
    step = rows.step
    weights = rows.weights
    sorted_weights = chunk.by_row
    for r in range(n):
        sorted_weights[r] = weights[order[r]]
    for j in range(rows.width):
        column = chunk.column[j]
        place = rows.places[j]
        for r in range(n):
            column[r] = values[order[r] * step + place]


@kernel
def _is_ordinary(chunk: Chunk, coverage: Coverage, j: int, a: int, n: int) -> bool:
    """Find the range of a column. Fails if it may hold a spike, which only the loop can judge."""
    x = chunk.column[j]
    low = coverage.low[a]
    high = coverage.judged_high[a]
    outside = 0
    for r in range(n):
        outside += ((x[r] < low) | (x[r] > high)) & (abs(x[r]) <= LARGEST)
    chunk.low[j] = low
    chunk.high[j] = high
    if not outside:
        return True
    if not low < high:
        return False
    for r in range(n):
        if ((x[r] < low) | (x[r] > high)) and abs(x[r]) <= LARGEST:
            if is_spike(coverage, x[r], low, high):
                return False
            chunk.low[j] = smaller(chunk.low[j], x[r])
            chunk.high[j] = larger(chunk.high[j], x[r])
    return True


@kernel
def _learn_range(chunk: Chunk, coverage: Coverage, j: int, a: int, n: int) -> None:
    x = chunk.column[j]
    weights = chunk.by_row
    low = chunk.low[j]
    at_low = coverage.at_low[a] if low == coverage.low[a] else 0.0
    for r in range(n):
        at_low += weights[r] * (x[r] == low)
    coverage.at_low[a] = at_low
    coverage.low[a] = low
    coverage.high[a] = larger(chunk.high[j], coverage.high[a])
    coverage.judged_high[a] = chunk.high[j]


@kernel
def _learn_group(
    moments: Moments, c: int, a: int, x: Vector, weights: Vector, start: int, end: int
) -> float:
    """Add the values of one class in one column, and return their weight."""
    origin = moments.mean[c, a]
    amount = 0.0
    summed = 0.0
    for r in range(start, end):
        is_present = abs(x[r]) <= LARGEST
        amount += weights[r] * choose(is_present, 1.0, 0.0)
        summed += weights[r] * choose(is_present, x[r] - origin, 0.0)
    if amount == 0:
        return 0.0
    gap = summed / amount
    centre = origin + gap
    squares = 0.0
    for r in range(start, end):
        deviation = choose(abs(x[r]) <= LARGEST, x[r] - centre, 0.0)
        squares += weights[r] * (deviation * deviation)
    add_group(moments, c, a, amount, gap, squares)
    return amount


@kernel
def _learn_chunk(chunk: Chunk, state: State, rows: Rows, n: int, first: int) -> None:
    for j in range(rows.width):
        _learn_range(chunk, state.coverage, j, index_of(rows.codes[j]), n)
    weights = chunk.by_row
    start = 0
    for c in range(state.prior.known):
        end = chunk.class_end[c]
        for j in range(rows.width if end > start else 0):
            a = index_of(rows.codes[j])
            amount = _learn_group(state.moments, c, a, chunk.column[j], weights, start, end)
            state.coverage.uses[a] += amount
        _count_rows(chunk, state, c, start, end, first)
        start = end


@kernel
def _count_rows(chunk: Chunk, state: State, c: int, start: int, end: int, first: int) -> None:
    """As `learn_prior` and `learn_census`. The chunk starts at row `first`."""
    if end > start:
        weight = 0.0
        for r in range(start, end):
            weight += chunk.by_row[r]
        learn_prior(state.prior, c, weight)
        state.census.rows[c] += end - start
        state.census.last_seen[c] = state.census.clock + chunk.row_number[end - 1] - first + 1
        state.moments.version[c] += 1


def learn_chunks(chunk: Chunk, rows: Rows, state: State) -> int:
    """Learn from `rows.done` on, up to a chunk that needs the loop. Returns the row reached."""
    thread = let_threads_run(True)
    first = rows.done
    while first < rows.count:
        n = smaller(chunk.size, rows.count - first)
        if not _sort_by_class(chunk, rows, state.prior.known, first, n):
            break
        _gather(chunk, rows, n)
        is_ordinary = True
        for j in range(rows.width):
            is_ordinary &= _is_ordinary(chunk, state.coverage, j, index_of(rows.codes[j]), n)
        if not is_ordinary:
            break
        _learn_chunk(chunk, state, rows, n, first)
        state.census.clock += n
        state.terms.is_current = 0
        first += n
    resume(thread)
    return first
