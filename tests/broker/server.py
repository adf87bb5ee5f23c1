"""One KRaft node that can be stopped and started again on the same data."""

import base64
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

from tests.broker.jars import classpath, compile_plugins

# Only the line that says that it has started is needed from the flood at level INFO.
LOG_LEVELS = ("defaultLogLevel=warn", "log.kafka.server.KafkaRaftServer=info")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def new_cluster_id():
    return "k" + base64.urlsafe_b64encode(uuid.uuid4().bytes).decode()[1:22]


class Broker:
    """`listeners` names further security protocols to listen on; `properties` go to Kafka.

    With `plugins`, the properties may name the classes in that folder.
    """

    def __init__(self, port=None, listeners=(), properties=None, plugins=False):
        self.cluster_id = new_cluster_id()
        self.controller = f"127.0.0.1:{free_port()}"
        self.ports = {"PLAINTEXT": port or free_port()} | {name: free_port() for name in listeners}
        self.address = self.address_of("PLAINTEXT")
        self._scratch = tempfile.TemporaryDirectory(prefix="streambayes-kafka-")
        self._folder = Path(self._scratch.name)
        self._config = self._folder / "server.properties"
        self.data = self._folder / "data"
        self.log = self._folder / "kafka.log"
        self.process = None
        self.properties = self._defaults() | (properties or {})
        if plugins:
            compile_plugins(self._folder / "plugins")

    def address_of(self, listener):
        return f"127.0.0.1:{self.ports[listener]}"

    def _defaults(self):
        listeners = ",".join(f"{name}://{self.address_of(name)}" for name in self.ports)
        protocols = ",".join(f"{name}:{name}" for name in self.ports)
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{self.controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners},CONTROLLER://{self.controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": f"{protocols},CONTROLLER:PLAINTEXT",
            "log.dirs": self.data,
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "broker.session.timeout.ms": 4000,
            "broker.heartbeat.interval.ms": 500,
            "log.cleaner.dedupe.buffer.size": 4 << 20,
            "log.cleaner.backoff.ms": 500,
            "log.retention.ms": -1,  # replayed events keep their old timestamps
            "log.initial.task.delay.ms": 1000,
        }

    def _java(self, *arguments):
        with self.log.open("a") as log:
            command = ["java", "-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
            command += [f"-Dorg.slf4j.simpleLogger.{level}" for level in LOG_LEVELS]
            command += ["-cp", f"{classpath()}:plugins", *map(str, arguments)]
            return subprocess.Popen(command, stdout=log, stderr=log, cwd=self._folder)

    def start(self, format_options=()):
        self._config.write_text("".join(f"{k}={v}\n" for k, v in self.properties.items()))
        if not self.data.exists():
            tool = ["kafka.tools.StorageTool", "format", "-t", self.cluster_id, "-c", self._config]
            if self._java(*tool, *format_options).wait():
                raise RuntimeError(f"Kafka's storage tool failed:\n{self.log.read_text()[-3000:]}")
        self.log.write_text("")
        self.process = self._java("kafka.Kafka", self._config)
        deadline = time.monotonic() + 180
        while "Kafka Server started" not in (output := self.log.read_text()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.close()
                errors = [line for line in output.splitlines() if "Exception" in line]
                raise RuntimeError("Kafka did not start:\n" + "\n".join(errors[-5:]))
            time.sleep(0.1)
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def freeze(self):
        """For long enough that a cluster gives its partitions other leaders."""
        self.process.send_signal(signal.SIGSTOP)
        time.sleep(self.properties["broker.session.timeout.ms"] / 1000 + 1)
        self.process.send_signal(signal.SIGCONT)

    def restart(self):
        self.kill()
        self.start()

    def close(self):
        self.kill()
        self._scratch.cleanup()

    def __enter__(self):
        return self if self.process else self.start()

    def __exit__(self, *_):
        self.close()
