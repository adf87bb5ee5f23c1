"""Twenty million events within one wait of 30 days, in the default caps.

It drives the real join and encodes its changelog, with no broker and no model.
"""

import resource
import time
from collections import Counter

import numpy as np

from benchmarks.measure import print_table
from consumers.settings import Settings
from consumers.worker.join import Arrivals, Join, Joined, PendingEvent

DAY_MS = 86_400_000
START_MS = 1_500_000_000_000
BATCH = 2000
BATCHES_PER_COMMIT = 5
# A fraud model that sees half of the frauds coming: the share of events, and their risk.
RISKY_SHARE = 0.005
HIGH_RISK = 0.5
LOW_RISK = 0.0025
SCRAMBLER = np.uint64(0x9E3779B97F4A7C15)
MEAN_DELAY_MS = 7 * DAY_MS


def pending(number: int, risk: float) -> PendingEvent:
    features = {"card": f"c{number % 900_001}", "terminal": f"t{number % 70_001}", "amount": 57.16}
    return PendingEvent(features, bytes(44), {"initial": bytes(150)}, risk=risk)


def id_of(numbers: np.ndarray) -> list[str]:
    """In no order, which is the hard case for an index on disk."""
    return [f"{number:016x}" for number in (numbers.astype(np.uint64) * SCRAMBLER).tolist()]


def measure(count: int, caps: dict[str, int]) -> dict[str, float]:
    table = {"default_label": "ok", "expire_seconds": 30 * 86_400} | caps
    join = Join(Settings(kafka={"bootstrap_servers": "unused"}, join=table), 1, [0])
    join.open()
    chance = np.random.default_rng(0)
    is_risky = chance.random(count) < RISKY_SHARE
    frauds = np.flatnonzero(chance.random(count) < np.where(is_risky, HIGH_RISK, LOW_RISK))
    spacing = 29.9 * DAY_MS / count
    delays = np.minimum(chance.exponential(MEAN_DELAY_MS, len(frauds)), 29 * DAY_MS)
    label_times = (START_MS + frauds * spacing + delays).astype(int)
    order = np.argsort(label_times)
    frauds = frauds[order]
    label_times = label_times[order]

    weights: Counter[str] = Counter()
    rows: Counter[str] = Counter()
    most = Counter(events=0, bytes=0)
    changelog_bytes = 0
    sent = 0

    def learn(joined: Joined) -> None:
        rows.update(joined.matches.labels)
        for event, label in zip(joined.matches.events, joined.matches.labels, strict=True):
            weights[label] += event.weight

    began = time.process_time()
    for batch, first in enumerate(range(0, count, BATCH)):
        numbers = np.arange(first, min(first + BATCH, count))
        times = (START_MS + numbers * spacing).astype(int).tolist()
        risks = np.where(is_risky[numbers], HIGH_RISK, LOW_RISK).tolist()
        events = Arrivals(id_of(numbers), times, list(map(pending, numbers.tolist(), risks)))
        is_last = first + BATCH >= count
        due = slice(sent, None if is_last else int(np.searchsorted(label_times, times[-1])))
        sent = due.stop
        ids = id_of(frauds[due])
        join.process([], events, Arrivals(ids, label_times[due].tolist(), ["fraud"] * len(ids)))
        learn(join.expire({"input": times[-1]}, ["input"]))
        most |= Counter(events=len(join.events), bytes=join.events.size)
        if batch % BATCHES_PER_COMMIT == 0:
            for output in join.take_changes():
                changelog_bytes += sum(map(len, filter(None, output.values)))
    seconds = time.process_time() - began

    later = START_MS + 70 * DAY_MS
    join.process([], Arrivals(range(-50, 0), [later] * 50, [pending(0, 0)] * 50), Arrivals())
    learn(join.expire({"input": later}, ["input"]))
    while join.has_overdue:
        join.take_changes()
        learn(join.expire({}, ["input"]))
    return {
        "events": count,
        "most pending": most["events"],
        "most MB, as the cap counts them": most["bytes"] / 1e6,
        "peak MB of the process": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3,
        "MB written to the changelog": changelog_bytes / 1e6,
        "us to make and add an event": seconds / count * 1e6,
        "us to expire an event": (time.process_time() - began - seconds) / count * 1e6,
        "weight learned": int(weights.total()),
        "frauds": len(frauds),
        "frauds learned": rows["fraud"],
        "their weight": int(weights["fraud"]),
    }


def main(count: int = 20_000_000) -> None:
    """The second run has a tenth of the events and of the memory, and room for a tenth of them."""
    whole = measure(count, {})
    print_table("With the default settings.", ["What", "value"], whole.items())
    sampled = measure(count // 10, {"max_pending": count // 100, "memory_megabytes": 100})
    print_table("With room for a tenth of the events.", ["What", "value"], sampled.items())


if __name__ == "__main__":
    main()
