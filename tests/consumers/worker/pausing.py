"""A process of workers, one for each phase, that each halt in theirs until the process is resumed.

It takes each phase's settings as JSON, and prints "halted" once it should be stopped with SIGSTOP.
"""

import json
import logging
import signal
import sys
import threading
import time
from importlib import import_module

from consumers.kafka import ADAPTERS
from consumers.monitoring.monitor import Monitor
from consumers.settings import Settings
from consumers.worker import Worker

# Each phase by the call of the client that it comes before, and whether events have been read.
PHASES = {
    "assigned": ("Client.producer", False),
    "restoring": ("Consumer.committed", False),
    "restored": ("Consumer.membership", False),
    "idle": ("Consumer.known_end", False),
    "predicted": ("Producer.begin", True),
    "sending": ("Producer.flush", True),
    "flushed": ("Producer.send_offsets", True),
    "offsets sent": ("Producer.commit", True),
}
NOTICE_SECONDS = 1.5  # for the client to learn that its session is over

own = threading.local()
halted = threading.Semaphore(0)
resumed = threading.Event()


def halt_before(adapter, call):
    kind, name = call.split(".")
    original = getattr(getattr(adapter, kind), name)

    def halting(self, *arguments):
        wanted, needs_events = getattr(own, "phase", (None, False))
        if call == wanted and (own.has_events or not needs_events):
            del own.phase
            halted.release()
            resumed.wait()
            time.sleep(NOTICE_SECONDS)
        return original(self, *arguments)

    setattr(getattr(adapter, kind), name, halting)


def note_events(adapter):
    original = adapter.Consumer.poll

    def poll(self, *arguments):
        found = original(self, *arguments)
        own.has_events |= any(records.partition.topic.endswith("events") for records in found)
        return found

    adapter.Consumer.poll = poll


def work(worker, phase):
    own.phase = PHASES[phase]
    own.has_events = False
    worker.run()


def main():
    settings = {phase: Settings(**tables) for phase, tables in json.loads(sys.argv[1]).items()}
    adapter = import_module(ADAPTERS[settings["idle"].kafka.client])
    note_events(adapter)
    for call, _ in PHASES.values():
        halt_before(adapter, call)
    signal.signal(signal.SIGCONT, lambda *_: resumed.set())
    logging.basicConfig(level="INFO", format="%(threadName)s: %(message)s")
    for phase in PHASES:
        worker = Worker(settings[phase], Monitor(settings[phase]))
        threading.Thread(target=work, args=(worker, phase), name=phase).start()
    for _ in PHASES:
        halted.acquire()
    print("halted", flush=True)
    while not resumed.wait(0.1):
        pass
    print("resumed", flush=True)
    threading.Event().wait()  # once the main thread has ended, no worker could start a pool


if __name__ == "__main__":
    main()
