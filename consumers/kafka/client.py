"""What the service needs from a Kafka client library."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

Headers = list[tuple[str, bytes]]

ABORT_SECONDS = 1.0
# How often a member looks for partitions that were added to its topics.
METADATA_REFRESH_MS = 5000


class Partition(NamedTuple):
    topic: str
    number: int

    def __str__(self) -> str:
        return f"{self.topic}[{self.number}]"


class Records(NamedTuple):
    """Consecutive records of one partition, as parallel lists. Times are Unix milliseconds."""

    partition: Partition
    offsets: list[int]
    keys: list[Any]
    values: list[Any]
    times: list[int]
    headers: Sequence[Headers | None] = ()  # only a member of the group reads them


class Span(NamedTuple):
    """The first offset of a partition, and the one after its last, open transactions included."""

    start: int
    end: int


class Admin(Protocol):
    def partition_counts(self) -> dict[str, int]:
        """The number of partitions of every topic that this user may see."""

    def create_topic(
        self, name: str, partitions: int, config: Mapping[str, str], dry_run: bool = False
    ) -> None:
        """Create a topic with the broker's replication factor, unless it exists."""

    def topic_id(self, topic: str) -> str | None:
        """Differs once the topic is deleted and made again. None if the broker has no ids."""

    def cleanup_policy(self, topic: str) -> str: ...

    def spans(self, partitions: Sequence[Partition]) -> dict[Partition, Span]: ...

    def close(self) -> None: ...


class Consumer(Protocol):
    """Reads committed records only, never commits, and never resets an offset by itself."""

    owned: list[Partition] | None
    """What the group has assigned, or None during a rebalance. It changes only inside `poll`."""

    rebalances: int
    """Rises whenever `owned` changes. Records from the same `poll` are then void."""

    def subscribe(self, topics: Sequence[str]) -> None:
        """Join the group. Assigned partitions are not read until `start`."""

    def start(self, offsets: Mapping[Partition, int]) -> None:
        """Read from these offsets: owned partitions after `subscribe`, else any."""

    def poll(self, limit: int, timeout: float) -> list[Records]: ...

    def pause(self, partitions: Sequence[Partition]) -> None: ...

    def resume(self, partitions: Sequence[Partition]) -> None: ...

    def positions(self, partitions: Sequence[Partition]) -> dict[Partition, int]:
        """The next offsets to read, past transaction markers, where known."""

    def known_end(self, partition: Partition) -> int | None:
        """The end offset as of the last fetch. Asks the broker nothing."""

    def committed(self, partitions: Sequence[Partition]) -> dict[Partition, int]:
        """The group's offsets, where it has any. Waits for open transactions."""

    def membership(self) -> object:
        """Proof of the generation that assigned `owned`, for `Producer.send_offsets`.

        It is taken at the assignment. A client that has since lost its session falls back to
        generation -1, whose offsets the broker takes unchecked.
        """

    def close(self) -> None: ...


class Producer(Protocol):
    """Idempotent, and hashes keys as the Java client does."""

    def send(
        self,
        topic: str,
        keys: Iterable[bytes | None],
        values: Iterable[bytes | None],
        partition: int | None = None,
        headers: Iterable[Headers | None] | None = None,
        times: Iterable[int] | None = None,
    ) -> None:
        """Queue records, given as parallel columns. Waits while the queue is full."""

    def flush(self) -> None:
        """Wait until all that was sent is stored, or raise."""

    def begin(self) -> None: ...

    def send_offsets(self, offsets: Mapping[Partition, int], membership: object) -> None: ...

    def commit(self) -> None: ...

    def abort(self) -> None:
        """Try for `ABORT_SECONDS`. The id's next producer finishes the job; close this one."""

    def close(self) -> None:
        """Let go at once, without a flush."""


class Client(Admin, Protocol):
    """Calls raise `Interrupted` where trying again may help, and `Refused` where it cannot."""

    def consumer(self, member: bool = False) -> Consumer:
        """Only a `member` may subscribe, or ask for the group's offsets."""

    def producer(self, transactional_id: str | None = None) -> Producer:
        """With an id, this aborts and fences whoever used that id before."""
