"""For `run --until-idle`: whether the whole group has nothing left to do."""

from collections.abc import Mapping

from consumers.kafka.client import Admin, Consumer, Partition
from consumers.worker.topics import Layout

# More than the times that an input's consequences can pass through the join topic.
ROUNDS = 5


class IdleCheck:
    """Watermarks keep coming on the join topic, so many workers may never all be at its end.

    It is enough that they reach, several times over, what was its end when last looked at.
    """

    def __init__(self, admin: Admin, consumer: Consumer, layout: Layout) -> None:
        self._admin = admin
        self._consumer = consumer
        self._layout = layout
        self._targets: dict[Partition, int] = {}
        self._rounds = 0

    def is_idle(self, own: Mapping[Partition, int]) -> bool:
        """`own` are this worker's committed offsets."""
        inputs = self._layout.inputs
        foreign = [partition for partition in inputs if partition not in own]
        committed = {**own, **(self._consumer.committed(foreign) if foreign else {})}
        spans = self._admin.spans(inputs)
        read = {partition: committed.get(partition, spans[partition].start) for partition in inputs}
        behind = [partition for partition in inputs if read[partition] < spans[partition].end]
        if any(self._layout.roles[partition.topic] != "join" for partition in behind):
            self._targets = {}
            self._rounds = 0
        elif all(read[partition] >= end for partition, end in self._targets.items()):
            self._targets = {partition: spans[partition].end for partition in behind}
            self._rounds += 1
        return not behind or self._rounds > ROUNDS
