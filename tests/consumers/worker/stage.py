"""A consumer group with topics of its own, and the means to feed, run and inspect it."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import confluent_kafka as ck
import msgspec
import numpy as np
from confluent_kafka.admin import AdminClient, NewTopic
from typer.testing import CliRunner

from consumers.cli import app
from consumers.kafka import connect
from consumers.monitoring.monitor import Monitor
from consumers.settings import Settings
from consumers.worker import Worker
from consumers.worker.history.operations import exported

COMMAND = Path(sys.executable).with_name("streambayes")


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def wait_until_shared(first, second):
    """Until two workers are ready, each with partitions of its own."""

    def shared():
        ours, theirs = set(first.health.lag), set(second.health.lag)
        return first.ready and second.ready and ours and theirs and not ours & theirs

    wait_for(shared)


def examples(count, seed=0, attributes=3, first=0):
    """Labelled events of two overlapping classes."""
    random = np.random.default_rng(seed)
    labels = random.random(count) < 0.4
    values = (random.normal(size=(count, attributes)) + labels[:, None]).round(5)
    names = [f"x{n}" for n in range(attributes)]
    return [
        {"id": f"e{n}", "features": dict(zip(names, row, strict=True)), "label": ("ok", "bad")[y]}
        for n, (row, y) in enumerate(zip(values.tolist(), labels.tolist(), strict=True), first)
    ]


def unlabelled(events):
    return [{"id": event["id"], "features": event["features"]} for event in events]


def labels_of(events):
    return [{"id": event["id"], "label": event["label"]} for event in events]


def learn(model, events):
    return model.process([e["features"] for e in events], [e.get("label") for e in events])


def assert_same_statistics(model, expected):
    assert model.class_counts == expected.class_counts, (model.class_counts, expected.class_counts)

    def compare(found, wanted):
        if isinstance(wanted, dict):
            assert found.keys() == wanted.keys()
            for key in wanted:
                compare(found[key], wanted[key])
        else:
            np.testing.assert_allclose(found, wanted, rtol=1e-8, atol=1e-10)

    compare(model.statistics(), expected.statistics())


class Stage:
    """Its own producer and reader use confluent-kafka directly, and hash keys with CRC32."""

    def __init__(self, address, partitions=1, label_partitions=0, **tables):
        self.name = name = f"t{uuid.uuid4().hex[:10]}"
        self.client_config = {"bootstrap.servers": address, "log_level": 0}
        counts = {"events": partitions, "predictions": partitions, "dead_letters": 1}
        counts |= {"labels": label_partitions} if label_partitions else {}
        self.topics = {role: f"{name}-{role}" for role in counts}
        self.tables = {"topics": self.topics, "http": {"port": 0}}
        self.tables |= {"checkpoints": {"interval_seconds": 0}} | tables
        self.tables["kafka"] = {
            "bootstrap_servers": address,
            "group": name,
            "connect_timeout_ms": 20_000,
        } | tables.get("kafka", {})
        self.admin = AdminClient(self.client_config)
        wanted = [NewTopic(self.topics[role], count) for role, count in counts.items()]
        for created in self.admin.create_topics(wanted).values():
            created.result()
        wait_for(lambda: self.admin.list_topics().topics.keys() >= set(self.topics.values()))
        self.reconnect()
        self.processes = []
        self._workers = {}
        self._scratch = tempfile.TemporaryDirectory()

    def reconnect(self):
        self.producer = ck.Producer(
            self.client_config | {"enable.idempotence": True, "message.max.bytes": 1 << 24}
        )
        for topic in self.topics.values():
            self.producer.list_topics(topic)

    def _merged(self, tables):
        both = self.tables.keys() & tables.keys() - {"challengers"}
        return self.tables | tables | {name: self.tables[name] | tables[name] for name in both}

    def settings(self, **tables):
        return Settings(**self._merged(tables))

    def send(self, role, messages, flush=True, **options):
        """Dicts go as JSON under their id; anything else as it is."""
        for message in messages:
            key, value = None, message
            if isinstance(message, dict):
                key, value = str(message.get("id")), msgspec.json.encode(message)
            if len(self.producer) > 50_000:
                self.producer.flush()
            self.producer.produce(self.topics[role], value, **{"key": key} | options)
        if flush:
            self.producer.flush()

    def reader(self, topic):
        """A `read_committed` consumer at the start of a topic, and the number of partitions."""
        options = {"group.id": "reader", "enable.partition.eof": True, "enable.auto.commit": False}
        tuning = {"fetch.wait.max.ms": 20, "fetch.queue.backoff.ms": 10}
        reader = ck.Consumer(self.client_config | options | tuning)
        numbers = reader.list_topics(topic).topics[topic].partitions
        reader.assign([ck.TopicPartition(topic, n, ck.OFFSET_BEGINNING) for n in numbers])
        return reader, len(numbers)

    def read(self, role):
        """Every committed record of a topic, given by role or by name."""
        reader, partitions = self.reader(self.topics.get(role, role))
        ended = set()
        with closing(reader):
            while len(ended) < partitions:
                for message in reader.consume(10_000, 0.05):
                    if message.error():
                        ended.add(message.partition())
                    else:
                        yield message

    def predictions(self):
        return [json.loads(message.value()) for message in self.read("predictions")]

    def drain(self, **tables):
        """Run a new worker in this process until it is idle, and return its figures."""
        worker, figures = self._new_worker(tables)
        worker.run(until_idle=True)
        return figures

    def worker(self, figures):
        """The worker with these figures."""
        return self._workers[figures][0]

    def monitor(self, figures):
        return self._workers[figures][1]

    def current(self, figures):
        return self.worker(figures).served.current

    def served(self, figures):
        return self.current(figures).model

    def _new_worker(self, tables):
        settings = self.settings(**tables)
        monitor = Monitor(settings)
        worker = Worker(settings, monitor)
        self._workers[monitor.figures] = (worker, monitor)
        return worker, monitor.figures

    @contextmanager
    def running(self, **tables):
        """A worker in a thread. Yields its figures once it is ready."""
        worker, figures = self._new_worker(tables)
        with ThreadPoolExecutor(1) as thread:
            outcome = thread.submit(worker.run)
            try:
                wait_for(lambda: figures.ready or outcome.done())
                yield figures
            finally:
                worker.stop()
                outcome.result()

    def export(self, at=None):
        return self.operate(exported, at)

    def operate(self, operation, *arguments, **tables):
        """Call one of `consumers.worker.history.operations`."""
        settings = self.settings(**tables)
        with closing(connect(settings.kafka)) as client:
            return operation(settings, client, *arguments)

    def spawn(self, *arguments, **tables):
        """Start the `streambayes` command, with its settings in the environment."""
        return self.start([COMMAND, *(arguments or ["run"])], self.variables(**tables))

    def command(self, *arguments):
        """Run a `streambayes` command in this process, and return what it printed."""
        words = list(map(str, arguments))
        result = CliRunner().invoke(app, words, env=self.variables(), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    def variables(self, **tables):
        merged = self._merged(tables).items()
        return {f"STREAMBAYES_{name.upper()}": json.dumps(table) for name, table in merged}

    def start(self, command, variables=None):
        log = Path(self._scratch.name, f"{len(self.processes)}.log")
        self.processes.append(Process(command, variables or {}, log))
        return self.processes[-1]

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
        self._scratch.cleanup()


class Process(subprocess.Popen):
    def __init__(self, command, variables, log):
        self._log = log
        with log.open("w") as file:
            environment = os.environ | variables
            super().__init__(command, cwd=log.parent, env=environment, stdout=file, stderr=file)

    @property
    def output(self):
        return self._log.read_text()

    def wait_to_say(self, text, times=1):
        wait_for(lambda: self.output.count(text) >= times or self.poll() is not None)
        assert self.output.count(text) >= times, self.output
        return self

    def stop(self):
        self.send_signal(signal.SIGTERM)
        assert self.wait(120) == 0, self.output
