"""Every use of a private part of kafka-python. pyproject.toml caps its version for their sake."""

from typing import Any

from kafka.consumer.fetcher import Fetcher


def read_empty_control_batches() -> None:
    """Compaction empties the batch of a spent transaction marker, and kafka-python fails on it."""
    Fetcher.PartitionRecords._contains_abort_marker = _contains_abort_marker


def _contains_abort_marker(_: Any, batch: Any) -> bool:
    return batch.is_control_batch and any(marker.abort for marker in batch)


def stop_sending(producer: Any) -> None:
    """With records unsent, the producer's own `close` raises before it stops the sending thread."""
    producer._sender.force_close()
