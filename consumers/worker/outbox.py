"""The predictions and dead letters that the next transaction will write."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable

from consumers.kafka.client import Headers
from consumers.messages import Rejection, header_bytes, passed_headers
from consumers.settings import Settings
from consumers.worker.columns import pick
from consumers.worker.observer import Observer
from consumers.worker.stages.decode import DeadLetter, Messages
from consumers.worker.stages.predict import Predicted
from consumers.worker.state.store import HEADROOM, Output

log = logging.getLogger(__name__)

LATENCY_SAMPLES = 200
MAX_DETAIL = 500
MAX_DEAD_KEY = 1024
TOO_LARGE = Rejection("too_large", "its prediction is over kafka.max_record_bytes")


class Outbox:
    """`keyed_topics` take no record without a key, as compacted topics do not."""

    def __init__(self, settings: Settings, observer: Observer, keyed_topics: Collection[str]):
        self.outputs: list[Output] = []
        self._topics = settings.topics
        self._message_settings = settings.messages
        self._max_size = settings.kafka.max_record_bytes - HEADROOM
        self._observer = observer
        self._keyed_topics = keyed_topics
        self._event_times: list[int] = []
        self._losses: Counter[str] = Counter()
        self._committed_losses: Counter[str] = Counter()

    def add_predictions(self, messages: Messages, predicted: Predicted) -> None:
        if not predicted.predictions:
            return
        values = predicted.predictions
        keys = pick(messages.keys, predicted.positions)
        if self._topics.predictions in self._keyed_topics:
            keys = [
                _key_for(id_, messages, position) if key is None else key
                for key, id_, position in zip(keys, predicted.ids, predicted.positions, strict=True)
            ]
        headers = passed_headers(
            pick(messages.headers, predicted.positions), self._message_settings
        )
        fitting = self._fitting(keys, values, headers)
        if len(fitting) < len(values):
            left_out = set(predicted.positions) - set(pick(predicted.positions, fitting))
            self.add_dead_letters(messages.dead_letters(dict.fromkeys(left_out, TOO_LARGE)))
        topic = self._topics.predictions
        headers = headers and pick(headers, fitting)
        self.outputs.append(
            Output(topic, pick(keys, fitting), pick(values, fitting), None, headers)
        )
        self._event_times += messages.times[:: len(messages.times) // LATENCY_SAMPLES + 1]

    def add_dead_letters(self, letters: Iterable[DeadLetter]) -> None:
        for letter in sorted(letters, key=lambda letter: (letter.partition, letter.offset)):
            reason, detail = letter.rejection
            self.outputs.append(self._as_record(letter))
            self._observer.dead_letter(reason, detail, _place(*letter[:2]), letter.value)
            self._losses[f"sent to '{self._topics.dead_letters}' as {reason}"] += 1

    def add_drops(self, drops: Counter[str]) -> None:
        for reason, count in drops.items():
            self._observer.dropped(reason, count)
            self._losses[f"dropped as {reason}"] += count

    @property
    def changed(self) -> bool:
        return bool(self.outputs or self._losses)

    def committed(self) -> None:
        self._observer.committed(self._event_times)
        self._committed_losses += self._losses
        self.outputs = []
        self._event_times = []
        self._losses.clear()

    def log_losses(self) -> None:
        """Sum up what has been committed since the last call."""
        for what, count in self._committed_losses.items():
            log.warning("%d %s", count, what)
        self._committed_losses.clear()

    def _fitting(
        self, keys: list[bytes | None], values: list[bytes], headers: list[Headers | None] | None
    ) -> range | list[int]:
        longest_key = max(map(len, filter(None, keys)), default=0)
        extras = list(map(header_bytes, headers)) if headers else [0] * len(values)
        if longest_key + max(map(len, values)) + max(extras) <= self._max_size:
            return range(len(values))
        records = zip(keys, values, extras, strict=True)
        sizes = [len(key or b"") + len(value) + extra for key, value, extra in records]
        return [number for number, size in enumerate(sizes) if size <= self._max_size]

    def _as_record(self, letter: DeadLetter) -> Output:
        """The original key and value, so that it can be replayed; the rest goes in headers."""
        topic = self._topics.dead_letters
        key = letter.key
        value = letter.value
        headers = {
            "reason": letter.rejection.reason,
            "detail": letter.rejection.detail[:MAX_DETAIL],
            "topic": letter.partition.topic,
            "partition": letter.partition.number,
            "offset": letter.offset,
        }
        if key is None and topic in self._keyed_topics:
            key = _place(letter.partition, letter.offset).encode()
        if len(key or b"") + len(value) > self._max_size:
            headers["truncated_from"] = len(value)
            key = key and key[:MAX_DEAD_KEY]
            value = value[: self._max_size - MAX_DEAD_KEY]
        encoded = [(name, str(text).encode(errors="replace")) for name, text in headers.items()]
        (passed,) = passed_headers([letter.headers], self._message_settings) or [None]
        if passed and len(key or b"") + len(value) + header_bytes(passed) <= self._max_size:
            encoded = passed + encoded
        return Output(topic, [key], [value], None, [encoded])


def _place(partition: tuple[str, int], offset: int) -> str:
    topic, number = partition
    return f"{topic}/{number}@{offset}"


def _key_for(id_: object, messages: Messages, position: int) -> bytes:
    """For an event that has none: its id, or else its place."""
    place = _place(messages.partitions[position], messages.offsets[position])
    return (place if id_ is None else str(id_)).encode()
