"""What a worker reports. An observer changes no answer and nothing that is learned."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

import streambayes as sb

Rows = Sequence[Mapping[str, Any]]


class Observer(Protocol):
    """Called from the worker's thread only.

    What `predicted`, `labelled`, `dead_letter` and `dropped` report counts once `committed`
    follows, and is void on `aborted`.
    """

    def heartbeat(self) -> None:
        """The loop has turned, also when idle or restoring."""

    def ready(self, ready: bool = True) -> None:
        """Whether the worker has an assignment, and has restored its models."""

    def broker(self, reachable: bool) -> None:
        """Whether Kafka has answered lately. Unlike the others, this comes from another thread."""

    def serving(
        self, model: sb.BayesClassifier | sb.PerKey, risk: sb.MinimumRisk | None, version: int
    ) -> None:
        """The model that answers from now on, to be read and not changed."""

    def challenger_labels(self, labels: Mapping[str, float]) -> None:
        """How many of the group's labels each challenger has learned."""

    def predicted(
        self,
        rows: Rows,
        labels: Sequence[Any],
        answers: sb.Answers,
        decisions: sb.Decisions | None = None,
        *,
        challengers: Mapping[str, sb.Answers] | None = None,
        receipts: bool = False,
    ) -> list[bytes]:
        """Events were answered. With `receipts`, returns for each a scorecard, for `labelled`."""

    def labelled(
        self,
        rows: Rows,
        labels: Sequence[Any],
        receipts: Sequence[bytes],
        delays: Sequence[float],
        weights: Sequence[float] | None = None,
    ) -> None:
        """Late labels met their events, which any worker may have predicted.

        `delays` leaves out default labels. `weights` says how many events each stands for.
        """

    def joined(self, read: int, met: int, waiting: int) -> None:
        """How many usable labels were read, how many met their event, and how many more wait."""

    def dead_letter(self, reason: str, detail: str, source: str, value: bytes) -> None: ...

    def dropped(self, reason: str, count: int) -> None:
        """Pending events or labels were given up."""

    def committed(self, timestamps: Sequence[float]) -> None:
        """`timestamps` are those of an even sample of the transaction's events."""

    def aborted(self) -> None: ...

    def lag(self, messages: Mapping[tuple[str, int], int]) -> None:
        """Unread messages, for each owned partition."""

    def pending(self, events: int, labels: int) -> None:
        """How many wait in this worker's part of the join."""

    def dump_totals(self) -> bytes:
        """What to store in the open transaction: the restored totals, and everything since."""

    def restore_totals(self, stored: Iterable[bytes], peers: Iterable[bytes] = ()) -> None:
        """The totals of the owned tasks, which the next `dump_totals` supersedes, and the rest."""

    def peer_totals(self, stored: Iterable[bytes]) -> None:
        """The latest totals of all other tasks."""
