"""With a model per key, events and matched labels go to the owner of their key.

They all travel through the join topic, even to this same worker. So nothing overtakes what was
sent before a rebalance, and a key's events keep their order.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from consumers.kafka.client import Partition
from consumers.messages import Events, Rejection, needed_headers
from consumers.settings import Settings
from consumers.worker.columns import pick
from consumers.worker.join import Matches
from consumers.worker.models.routing import keys_of, slot_of_key, slot_task
from consumers.worker.stages.decode import DeadLetter, Forward, ForwardedEvents, Messages
from consumers.worker.state import keys
from consumers.worker.state.records import encode
from consumers.worker.state.store import HEADROOM, Output
from consumers.worker.topics import Layout

TOO_LARGE = Rejection("too_large", "it is over kafka.max_record_bytes, and cannot reach its model")


class Forwarded(NamedTuple):
    outputs: list[Output]
    dead_letters: list[DeadLetter]


class Forwarder:
    def __init__(self, settings: Settings, per: str, layout: Layout, owned: Sequence[int]) -> None:
        self._per = per
        self._message_settings = settings.messages
        self._topic = settings.internal_topics.join
        self._slots = layout.counts[self._topic]
        self._max_size = settings.kafka.max_record_bytes - HEADROOM
        self._event_tasks = [task for task in layout.sources if task.startswith("events")]
        self._arrived: dict[int, dict[str, int]] = {slot: {} for slot in owned}
        label_tasks = [task for task in layout.sources if task not in self._event_tasks]
        self.sources = [*map(slot_task, range(self._slots)), *label_tasks]

    def events(self, messages: Messages, events: Events) -> Forwarded:
        """They go as they came, and are decoded again."""

        def wrap(numbers: list[int]) -> Forward:
            positions = pick(events.positions, numbers)
            records = ForwardedEvents.of(messages, positions)
            headers = needed_headers(records.headers, self._message_settings)
            return Forward(events=records._replace(headers=headers))

        by_slot = self._by_slot(events.features)
        no_key = Rejection("bad_row", f"the event has no {self._per!r}, which chooses its model")
        rejected = {events.positions[number]: no_key for number in by_slot.pop(None, ())}
        outputs = []
        for slot, numbers in by_slot.items():
            values = []
            for part, data in self._halved(numbers, wrap):
                if len(data) > self._max_size:
                    rejected[events.positions[part[0]]] = TOO_LARGE
                else:
                    values.append(data)
            outputs.append(self._output(slot, values))
        return Forwarded(outputs, messages.dead_letters(rejected))

    def matches(self, matches: Matches) -> list[Output]:
        def wrap(numbers: list[int]) -> Forward:
            return Forward(matches=Matches._make(pick(column, numbers) for column in matches))

        by_slot = self._by_slot([event.features for event in matches.events])
        return [
            self._output(slot, [data for _, data in self._halved(numbers, wrap)])
            for slot, numbers in by_slot.items()
        ]

    def announce(self, watermarks: Mapping[str, int]) -> list[Output]:
        """The events' watermarks follow the events, so that none is passed while on its way."""
        own = {task: watermarks[task] for task in self._event_tasks if task in watermarks}
        data = encode(Forward(watermarks=own))
        return [self._output(slot, [data]) for slot in range(self._slots) if own]

    def receive(self, forwards: Sequence[tuple[Partition, Forward]]) -> Matches:
        for partition, forward in forwards:
            self._arrived[partition.number] |= forward.watermarks
        matches = Matches([], [], [])
        for _, forward in forwards:
            for match in zip(*forward.matches or (), strict=True):
                matches.add(*match)
        return matches

    def watermarks(self, read: Mapping[str, int]) -> dict[str, int]:
        """For the join: the labels' as they are read, and the events' as they have arrived."""
        watermarks = {task: time for task, time in read.items() if task not in self._event_tasks}
        for slot, arrived in self._arrived.items():
            watermarks[slot_task(slot)] = min(arrived.get(task, 0) for task in self._event_tasks)
        return watermarks

    def _by_slot(self, rows: Sequence[Any]) -> dict[Any, list[int]]:
        """The rows' numbers. Those without a key are under None."""
        row_keys = keys_of(rows, self._per)
        slots = {key: key and slot_of_key(key, self._slots) for key in set(row_keys)}
        by_slot = defaultdict(list)
        for number, key in enumerate(row_keys):
            by_slot[slots[key]].append(number)
        return by_slot

    def _halved(
        self, numbers: list[int], wrap: Callable[[list[int]], Forward]
    ) -> Iterator[tuple[list[int], bytes]]:
        """Parts that fit in a record, or are single rows."""
        data = encode(wrap(numbers))
        if len(data) <= self._max_size or len(numbers) == 1:
            yield numbers, data
            return
        half = len(numbers) // 2
        yield from self._halved(numbers[:half], wrap)
        yield from self._halved(numbers[half:], wrap)

    def _output(self, slot: int, values: list[bytes]) -> Output:
        return Output(self._topic, [keys.make(keys.FORWARD)] * len(values), values, slot)
