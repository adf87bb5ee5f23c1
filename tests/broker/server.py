"""One KRaft node that can be stopped and started again on the same data."""

import base64
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

from tests.broker.jars import classpath


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Broker:
    """`listeners` names further security protocols to listen on; `properties` go to Kafka."""

    def __init__(self, port=None, listeners=(), properties=None):
        self.ports = {"PLAINTEXT": port or free_port()} | {name: free_port() for name in listeners}
        self.address = self.address_of("PLAINTEXT")
        self._scratch = tempfile.TemporaryDirectory(prefix="streambayes-kafka-")
        self._folder = Path(self._scratch.name)
        self._config = self._folder / "server.properties"
        self.log = self._folder / "kafka.log"
        self.process = None
        settings = self._defaults() | (properties or {})
        self._config.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))

    def address_of(self, listener):
        return f"127.0.0.1:{self.ports[listener]}"

    def _defaults(self):
        controller = f"127.0.0.1:{free_port()}"
        listeners = ",".join(f"{name}://{self.address_of(name)}" for name in self.ports)
        protocols = ",".join(f"{name}:{name}" for name in self.ports)
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": f"{protocols},CONTROLLER:PLAINTEXT",
            "log.dirs": self._folder / "data",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "broker.session.timeout.ms": 4000,
            "broker.heartbeat.interval.ms": 500,
            "log.cleaner.dedupe.buffer.size": 32 << 20,
            "log.initial.task.delay.ms": 1000,
        }

    def _java(self, *arguments):
        with self.log.open("a") as log:
            command = ["java", "-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
            command += ["-cp", classpath(), *map(str, arguments)]
            return subprocess.Popen(command, stdout=log, stderr=log, cwd=self._folder)

    def start(self, format_options=()):
        if not (self._folder / "data").exists():
            cluster = "k" + base64.urlsafe_b64encode(uuid.uuid4().bytes).decode()[1:22]
            tool = ["kafka.tools.StorageTool", "format", "-t", cluster, "-c", self._config]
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
