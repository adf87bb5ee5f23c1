"""The worker: events in, predictions out, with its state in Kafka. See docs/service.md."""

from consumers.worker.loop import Worker

__all__ = ["Worker"]
