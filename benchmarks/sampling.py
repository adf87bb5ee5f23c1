"""What AdaptiveBayes loses when the join holds only a sample. The real join, with no broker."""

from collections import Counter

import numpy as np

import streambayes as sb
from benchmarks.late_streams import DAY, Stream, fraud_handbook, risks_of
from benchmarks.measure import print_table
from consumers.settings import Settings
from consumers.worker.join import Arrivals, Join, PendingEvent

STEP = 200
WAIT = 7 * DAY + 3600
DEFAULT = "genuine"


def through_the_join(stream: Stream, cap: int, delay: float, by_risk: bool) -> list[float]:
    """The share of the learned period's frauds that were learned, and then the scores."""
    table = {"default_label": DEFAULT, "expire_seconds": WAIT, "max_pending": cap}
    join = Join(Settings(kafka={"bootstrap_servers": "unused"}, join=table), 1, [0])
    join.open()
    model = sb.AdaptiveBayes()
    fraud = stream.rare_class
    times = (stream.times * 1000).astype(int)
    frauds = np.flatnonzero(np.array(stream.labels) == fraud)
    label_times = times[frauds] + int(delay * 1000)
    learned: Counter[str] = Counter()
    risks = []
    sent = 0
    for first in range(0, len(times), STEP):
        rows = stream.rows[first : first + STEP]
        answers = model.process(rows, [None] * len(rows), receipts=[None] * len(rows))
        risks.append(risks_of(answers, fraud))
        pending = [
            PendingEvent(row, b"", {"": receipt or b""}, risk=risk * by_risk)
            for row, receipt, risk in zip(rows, answers.receipts, risks[-1].tolist(), strict=True)
        ]
        stamps = times[first : first + STEP].tolist()
        due = slice(sent, int(np.searchsorted(label_times, stamps[-1])))
        sent = due.stop
        labels = Arrivals(frauds[due], label_times[due].tolist(), [fraud] * len(frauds[due]))
        join.process([], Arrivals(range(first, first + len(rows)), stamps, pending), labels)
        events, labels, _ = join.expire({"input": stamps[-1]}, ["input"]).matches
        join.take_changes()
        model.process(
            [event.features for event in events],
            labels,
            predict=False,
            w=[event.weight for event in events],
            receipts=[event.receipts[""] or None for event in events],
        )
        learned.update(labels)
    expected = np.sum(times[frauds] < times[-1] - WAIT * 1000)
    return [100 * learned[fraud] / expected, *stream.scores(np.concatenate(risks)).values()]


def main() -> None:
    stream = fraud_handbook()
    waiting = len(stream.rows) * WAIT / np.ptp(stream.times)
    cases = [
        ("all", 2, 7 * DAY, True),
        ("half", 0.5, 7 * DAY, True),
        ("a tenth", 0.1, 7 * DAY, True),
        ("a tenth, by equal chances", 0.1, 7 * DAY, False),
        ("a tenth, labels after 6 hours", 0.1, DAY / 4, True),
    ]
    print_table(
        "fraud_handbook, with only its fraud labels, seven days late unless stated.",
        ["Room for", "% of frauds learned", *stream.scores(np.zeros(len(stream.rows)))],
        (
            [title, *through_the_join(stream, int(share * waiting), delay, by_risk)]
            for title, share, delay, by_risk in cases
        ),
    )


if __name__ == "__main__":
    main()
