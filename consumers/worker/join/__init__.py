"""The join stage: events meet their late labels, by id."""

from consumers.worker.join.join import Join, Joined
from consumers.worker.join.records import Arrivals, Matches, PendingEvent

__all__ = ["Arrivals", "Join", "Joined", "Matches", "PendingEvent"]
