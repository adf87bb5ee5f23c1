"""One worker's figures at one moment, as every worker's page gets them."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeVar

import msgspec
import zstandard

from consumers.monitoring.dead_letters import Example
from consumers.monitoring.model_summary import ModelSummary
from consumers.monitoring.quality import Drift
from consumers.monitoring.shift import Shift
from consumers.monitoring.tenants import Tenant
from consumers.scoring import Ranking, Tally

Shared = TypeVar("Shared")


class Problem(NamedTuple):
    state: str  # a few fixed words
    level: str  # "bad", "warning" or "notice"
    detail: str
    worker: str | None = None  # None if it is the whole group's


class Scores(NamedTuple):
    """The tallies of a model's `Windows`."""

    short: Tally
    long: Tally


class Report(msgspec.Struct, kw_only=True):
    """Times are by the sender's clock. Counts are of its process."""

    id: str  # differs for each process, also where a container repeats `worker`
    worker: str
    started: float
    time: float
    left: bool = False  # it stopped in good order
    ready: bool
    partitions: list[tuple[str, int]]
    problems: list[Problem] = []

    events: int
    dead_letters: int
    throughput: float
    lag: int
    pending_events: int
    pending_labels: int
    median_latency: float | None
    latency: float | None  # the 99th percentile
    label_delay: float | None  # the median
    last_event: float
    last_label: float
    unlabelled_since: float | None

    model: ModelSummary
    scores: dict[str, Scores]  # by model
    challenger_labels: dict[str, float]
    rare_class: Any
    drifts: list[Drift]
    examples: list[Example]
    shifts: list[Shift]
    attributes: dict[str, int]  # by the state of their shift
    tenants: list[Tenant]


def encode(shared: msgspec.Struct) -> bytes:
    return zstandard.compress(msgspec.msgpack.encode(shared, enc_hook=Ranking.to_bytes), 1)


def decode(data: bytes, kind: type[Shared]) -> Shared:
    packed = zstandard.decompress(data)
    return msgspec.msgpack.decode(packed, type=kind, dec_hook=lambda _, x: Ranking.from_bytes(x))
