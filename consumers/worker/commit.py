"""The commit: output, state and input offsets become visible together, or not at all."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from consumers.errors import UserError
from consumers.kafka.client import Partition, Producer
from consumers.worker.state.store import Output


def commit(
    producer: Producer,
    outputs: Iterable[Output],
    offsets: Mapping[Partition, int],
    membership: object,
) -> None:
    """After an error the outcome is unknown, so the caller must drop its memory and restore."""
    try:
        producer.begin()
        for output in outputs:
            producer.send(*output)
        # The offsets fence a worker that has lost its partitions. One that passes the fence has
        # flushed, so the next owner sees its open transaction and waits for the outcome.
        producer.flush()
        producer.send_offsets(offsets, membership)
    except UserError:
        with suppress(UserError):
            producer.abort()
        raise
    producer.commit()
