"""A seeded run of worker processes through faults, checked against a single pass."""

import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import cycle

import msgspec
from confluent_kafka import admin

import streambayes as sb
from consumers.kafka.errors import Interrupted
from consumers.worker.history import operations
from tests.broker.cluster import Cluster
from tests.broker.server import Broker
from tests.consumers.worker.stage import Stage, assert_same_statistics, examples, learn, wait_for

FAULTS = ("kill", "freeze", "restart_broker", "freeze_broker", "join", "leave", "install")
FATES = {"inline": 10, "late": 72, "early": 5, "twice": 5, "never": 7, "malformed": 1}
SESSION_MS = 3000
TIMEOUTS = {
    "session_timeout_ms": SESSION_MS,
    "transaction_timeout_ms": 10_000,
    "connect_timeout_ms": 10_000,
}
WORKERS = 3
OVERTAKING = 10
SLICE = 100
SHOPS = 20
LABEL_DELAY_SLICES = 5
# With a default label the run is a replay, so that however slow it is, no label is too late.
SLICE_SECONDS = 30
WAIT_SLICES = 40
LAST_EVENTS = 500  # they take time past every other event's wait
# Tombstones and transaction markers must still outlast a restore.
FAST_COMPACTION = {
    "segment.ms": "3000",
    "min.cleanable.dirty.ratio": "0.01",
    "delete.retention.ms": "20000",
}


class FaultRun:
    def __init__(self, brokers, stage, seed, per_key=False):
        self._brokers = brokers
        self._default_label = stage.settings().join.default_label
        self._start = time.time() - 5 * 86_400
        self._stage = stage
        self._restarter = ThreadPoolExecutor(1)
        self._restart = self._restarter.submit(lambda: None)
        self._compacted_topics = []
        self.compacted = None
        self._seed, self._random = seed, random.Random(seed)
        self._clients = cycle(("confluent", "kafka-python"))
        self._workers = []
        self._late = [[] for _ in range(LABEL_DELAY_SLICES)]
        self._installs = cycle([(operations.promote, "twin"), (operations.rollback, "1")])
        self._installer = ThreadPoolExecutor(1)
        self._install = self._installer.submit(lambda: None)
        self._per_key = per_key
        self.expected = sb.PerKey(sb.GaussianBayes(), "shop") if per_key else sb.GaussianBayes()
        self.ids, self.malformed, self.sent = set(), 0, 0

    def feed(self, count, calm):
        """Send `count` events, slowly until `calm()` and then at once."""
        for _ in range(count // SLICE):
            self._send_slice()
            if not calm():
                time.sleep(5 * SLICE / count)

    def _send_slice(self):
        events = examples(SLICE, seed=(self._seed, self.sent), first=self.sent)
        fates = random.Random(self.sent).choices(list(FATES), list(FATES.values()), k=SLICE)
        self.sent += SLICE
        for number, event in enumerate(events if self._per_key else ()):
            event["features"]["shop"] = f"shop{number % SHOPS}"
        messages, early, late, learned = [], [], [], []
        for event, fate in zip(events, fates, strict=True):
            if fate == "malformed":
                self.malformed += 1
                messages.append(b"{" + event["id"].encode())
                continue
            self.ids.add(event["id"])
            messages.append(event if fate == "inline" else event | {"label": None})
            label = msgspec.json.encode({"id": event["id"], "label": event["label"]})
            early += [label] * (fate == "early")
            late += [label] * {"late": 1, "twice": 2}.get(fate, 0)
            if fate != "never":
                learned.append(event)
            elif self._default_label:
                learned.append(event | {"label": self._default_label})
        learn(self.expected, learned)
        self._late.append(late)
        self._stage.send("labels", early + self._late.pop(0), flush=False, **self._stamp())
        self._stage.send("events", messages, flush=False, **self._stamp())

    def _stamp(self, slices_later=0):
        seconds = self._start + (self.sent // SLICE + slices_later) * SLICE_SECONDS
        return {"timestamp": int(seconds * 1000)} if self._default_label else {}

    def _end_every_wait(self):
        events = [{"id": f"last{n}", "shop": "shop0"} for n in range(LAST_EVENTS)]
        self.ids.update(event["id"] for event in events)
        self._stage.send("events", events, **self._stamp(2 * WAIT_SLICES))

    def join(self):
        """The other faults go on while it starts."""
        self._workers.append(self._stage.spawn(kafka={"client": next(self._clients)}))

    def _serving(self):
        for worker in self._workers:
            assert worker.poll() is None, worker.output
        return [worker for worker in self._workers if "serving" in worker.output]

    def leave(self):
        self._take_one().stop()

    def kill(self):
        self._take_one().kill()

    def freeze(self):
        worker = self._random.choice(self._serving())
        worker.send_signal(signal.SIGSTOP)
        time.sleep(SESSION_MS / 1000 + self._random.uniform(1, 3))
        worker.send_signal(signal.SIGCONT)

    def restart_broker(self):
        self._take_down(Broker.restart)

    def freeze_broker(self):
        self._take_down(Broker.freeze)

    def _take_down(self, outage):
        """The other faults go on while one broker of several is down."""
        self._restart.result()
        self._restart = self._restarter.submit(outage, self._random.choice(self._brokers))
        if len(self._brokers) == 1:
            self._restart.result()

    def install(self):
        """The other faults go on meanwhile. The challenger has every label, whatever is served."""
        self._install.result()
        self._install = self._installer.submit(self._operate, *next(self._installs))

    def _operate(self, *arguments):
        def succeeds():
            with suppress(Interrupted):
                return self._stage.operate(*arguments)

        wait_for(succeeds)

    def speed_up_compaction(self):
        kafka = self._stage.admin
        entries = [
            admin.ConfigEntry(key, value, incremental_operation=admin.AlterConfigOpType.SET)
            for key, value in FAST_COMPACTION.items()
        ]
        for name in self._stage.settings().internal_topics:
            if name not in kafka.list_topics().topics:
                continue
            topic = admin.ConfigResource("TOPIC", name, incremental_configs=entries)
            if kafka.describe_configs([topic])[topic].result()["cleanup.policy"].value == "compact":
                kafka.incremental_alter_configs([topic])[topic].result()
                self._compacted_topics.append(name)

    def compacted_share(self):
        """Of all offsets of the compacted topics, the share that no longer has a record."""
        ends = Counter()
        kept = 0
        for topic in self._compacted_topics:
            for message in self._stage.read(topic):
                ends[topic, message.partition()] = message.offset() + 1
                kept += 1
        return 1 - kept / ends.total()

    def close(self):
        self._restarter.shutdown()
        self._installer.shutdown()

    def _take_one(self):
        worker = self._random.choice(self._serving())
        self._workers.remove(worker)
        return worker

    def _is_possible(self, fault):
        if fault in ("restart_broker", "freeze_broker"):
            return self._restart.done()
        if fault == "install":
            return self._install.done()
        return fault == "join" or len(self._serving()) >= 2

    def _schedule(self, plan):
        """The faults in order, but one that must wait is overtaken by the next few."""
        left = list(plan)
        while left:
            while len(self._workers) < WORKERS:
                self.join()
            possible = wait_for(lambda: list(filter(self._is_possible, left[:OVERTAKING])))
            left.remove(possible[0])
            yield possible[0]

    def run(self, events, faults, mix):
        rounds = range(-(-faults // len(mix)))
        plan = [fault for _ in rounds for fault in self._random.sample(mix, len(mix))][:faults]
        for _ in range(WORKERS):
            self.join()
        wait_for(self._serving)
        self.speed_up_compaction()
        with ThreadPoolExecutor(1) as feeder:
            for fault in self._schedule(plan):
                over = []
                fed = feeder.submit(self.feed, events // faults, over.__len__)
                time.sleep(self._random.uniform(0.3, 1))
                getattr(self, fault)()
                time.sleep(self._random.uniform(0, 0.5))
                over.append(True)
                fed.result()
        self._restart.result()
        self._install.result()
        self._operate(operations.promote, "twin")
        self._stage.send(
            "labels", [label for late in self._late for label in late], **self._stamp()
        )
        if self._default_label:
            self._end_every_wait()
        last = self._stage.spawn("run", "--until-idle")
        assert last.wait(300) == 0, last.output
        for worker in self._workers:
            worker.wait_to_say("serving").stop()
        return Counter(plan)

    def check(self):
        stage = self._stage
        seen = Counter(msgspec.json.decode(m.value())["id"] for m in stage.read("predictions"))
        assert seen.keys() == self.ids, f"{len(self.ids - seen.keys())} events have no prediction"
        assert seen.total() == len(seen), f"{seen.total() - len(seen)} predictions are repeats"
        letters = [message.value() for message in stage.read("dead_letters")]
        assert len(letters) == len(set(letters)) == self.malformed
        totals = stage.drain().group()
        model = stage.export()
        found = dict(model.models) if self._per_key else {"": model}
        expected = dict(self.expected.models) if self._per_key else {"": self.expected}
        assert found.keys() == expected.keys()
        for key in expected:
            assert_same_statistics(found[key], expected[key])
        assert totals.events == len(self.ids)
        assert totals.labels == sum(sum(each.class_counts.values()) for each in expected.values())


def fault_run(
    events, faults, seed, replicated=False, per_key=False, default_label=None, mix=FAULTS
):
    """Raises AssertionError if a guarantee is broken. Returns the run, and its faults by kind.

    The faults come in rounds, each of which is `mix` in a random order.
    """
    tables = {
        "kafka": TIMEOUTS,
        "model": {"kind": "gaussian", "per": "shop" if per_key else None},
        "challengers": [{"kind": "gaussian", "name": "twin"}],
        "checkpoints": {"interval_seconds": 10, "max_count": 10},
    }
    if default_label:
        wait = WAIT_SLICES * SLICE_SECONDS
        tables["join"] = {"default_label": default_label, "expire_seconds": wait}
    kafka = Cluster() if replicated else Broker()
    with kafka, closing(Stage(kafka.address, 6, 4, **tables)) as stage:
        run = FaultRun(kafka.brokers if replicated else [kafka], stage, seed, per_key)
        try:
            plan = run.run(events, faults, mix)
            run.check()
            run.compacted = run.compacted_share()
        except Exception as error:
            for number, process in list(enumerate(stage.processes))[-8:]:
                error.add_note(f"The log of worker {number} ends:\n{process.output[-1500:]}")
            raise
        finally:
            run.close()
    return run, plan
