"""The models of the keys that a worker owns, each packed, unpacked or both."""

import threading
from collections.abc import Iterable
from itertools import islice

import streambayes as sb
from consumers.worker.models import stored
from consumers.worker.models.stored import KeyEntry

NO_LIMIT = 1_000_000_000
SIZE_SAMPLE = 20
MOST_PACKED_AT_ONCE = 200


class KeyModels:
    """`live` holds those that are unpacked, which takes milliseconds and many times the memory."""

    def __init__(self, template: sb.BayesClassifier, per: str) -> None:
        self.live = sb.PerKey(template, per, NO_LIMIT)
        self._packed: dict[str, KeyEntry] = {}  # of those that have not learned since
        self._by_last_use: dict[str, None] = {}  # the unpacked ones
        self._lock = threading.Lock()  # keeps `find` from missing a model that is being packed

    def add(self, entries: dict[str, KeyEntry]) -> None:
        self._packed |= entries

    def unpack(self, keys: Iterable[str]) -> None:
        """Put these keys' models into `live`, for those that have one."""
        for key in keys:
            if key in self._by_last_use:
                del self._by_last_use[key]
            elif key in self._packed:
                self.live.models[key] = self.unpacked(self._packed[key])
            else:
                continue
            self._by_last_use[key] = None

    def unpacked(self, entry: KeyEntry) -> sb.BayesClassifier:
        return stored.like(self.live.model, stored.unpack_classifier(entry.data))

    def have_learned(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._packed.pop(key, None)
            self._by_last_use[key] = None

    def entry(self, key: str) -> KeyEntry:
        if key not in self._packed:
            self._packed[key] = stored.entry_of(self.live.models[key])
        return self._packed[key]

    def remove(self, key: str) -> None:
        self._packed.pop(key, None)
        self._by_last_use.pop(key, None)
        self.live.models.pop(key, None)

    def shrink(self, max_bytes: float) -> bool:
        """Pack some of the least recently used, if the unpacked take more. Says whether it did."""
        count = len(self._by_last_use)
        sample = list(islice(self._by_last_use, 0, None, count // SIZE_SAMPLE + 1))
        size = sum(self.live.models[key].nbytes for key in sample) / max(len(sample), 1)
        surplus = min(count - int(max_bytes / max(size, 1)), MOST_PACKED_AT_ONCE)
        for key in list(islice(self._by_last_use, max(surplus, 0))):
            with self._lock:
                self.entry(key)
                del self.live.models[key]
            del self._by_last_use[key]
        return surplus > 0

    def with_template(self, template: sb.BayesClassifier, keys: Iterable[str]) -> "KeyModels":
        """These keys' models, which take the template's arguments as they are unpacked."""
        other = KeyModels(template, str(self.live.key))
        other.add({key: self.entry(key) for key in keys})
        return other

    def find(self, key: str) -> sb.BayesClassifier | KeyEntry | None:
        """Safe from any thread."""
        with self._lock:
            entry = self._packed.get(key)
            model = self.live.models.find(key)
        return entry if model is None else model
