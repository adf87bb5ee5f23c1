"""The queue of records from other workers."""

from consumers.kafka.client import Partition, Records
from consumers.worker import inbox

PARTITION = Partition("join", 0)
RECORD = bytes(100_000)


class Consumer:
    def __init__(self):
        self.paused = set()

    def pause(self, partitions):
        self.paused.update(partitions)

    def resume(self, partitions):
        self.paused.difference_update(partitions)


def test_portions_follow_their_cost_and_a_full_inbox_stops_fetching():
    queue = inbox.Inbox(consumer := Consumer())
    count = 400
    nothing = [None] * count
    queue.add([Records(PARTITION, list(range(count)), nothing, [RECORD] * count, nothing, nothing)])
    assert consumer.paused == queue.partitions == {PARTITION}

    offsets, sizes = [], []
    while portion := queue.take():
        offsets += [records.offsets[0] for records in portion]
        sizes.append(len(portion))
        queue.took(len(portion) * (0.001 if len(offsets) < 200 else 0.25))
    assert offsets == list(range(count))
    assert (sizes[0], max(sizes), sizes[-2]) == (1, 80, 4)
    assert not consumer.paused
