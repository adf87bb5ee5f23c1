"""The long fault run: three workers of both clients, six partitions and late labels."""

import time

from benchmarks.measure import print_table
from tests.consumers.worker.fault_run import FAULTS, fault_run


def main(events: int = 1_000_000, faults: int = 50, seed: int = 0) -> None:
    began = time.monotonic()
    run, plan = fault_run(events, faults, seed)
    print_table(
        f"Seed {seed}. Each id was predicted once, and the exported counts, means and covariances "
        "equal those of a single pass.",
        ["What", "count"],
        [
            ["events", run.sent],
            ["predictions", len(run.ids)],
            ["dead letters", run.malformed],
            ["labels learned", int(sum(run.expected.class_counts.values()))],
            *([f"fault: {fault.replace('_', ' ')}", plan[fault]] for fault in FAULTS),
            ["seconds", time.monotonic() - began],
        ],
    )


if __name__ == "__main__":
    main()
