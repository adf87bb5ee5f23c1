"""The long fault run: three brokers, three workers of both clients, and late labels."""

import time
from collections import Counter

from benchmarks.measure import print_table
from tests.consumers.worker.fault_run import FAULTS, fault_run

# A broker's restart takes the longest by far.
MIX = Counter(kill=4, freeze=7, restart_broker=2, freeze_broker=3, join=3, leave=3, install=3)


def main(events: int = 200_000, faults: int = 200, seed: int = 0) -> None:
    began = time.monotonic()
    run, plan = fault_run(events, faults, seed, replicated=True, mix=list(MIX.elements()))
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
            ["% of the state's offsets compacted away", 100 * run.compacted],
            ["seconds", time.monotonic() - began],
        ],
    )


if __name__ == "__main__":
    main()
