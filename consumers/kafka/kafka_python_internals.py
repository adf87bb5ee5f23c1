"""Every use of a private part of kafka-python. pyproject.toml caps its version for their sake."""

from contextlib import suppress
from typing import Any

from kafka.consumer.fetcher import Fetcher
from kafka.errors import KafkaTimeoutError


def read_empty_control_batches() -> None:
    """Compaction empties the batch of a spent transaction marker, and kafka-python fails on it."""
    Fetcher.PartitionRecords._contains_abort_marker = _contains_abort_marker


def _contains_abort_marker(_: Any, batch: Any) -> bool:
    return batch.is_control_batch and any(marker.abort for marker in batch)


def insist_on_rejoining(consumer: Any) -> None:
    """A rejoin for new partitions that outlasts its `poll` would never be taken up again."""
    consumer._coordinator.request_rejoin()


def wait_to_join(consumer: Any, seconds: float) -> None:
    """A join that ends between two polls is thrown away, and starts another rebalance."""
    with suppress(KafkaTimeoutError):
        consumer._coordinator.ensure_active_group(timeout_ms=seconds * 1000)


def stop_sending(producer: Any) -> None:
    """With records unsent, the producer's own `close` raises before it stops the sending thread."""
    producer._sender.force_close()
