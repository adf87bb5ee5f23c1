"""A worker that is paused past its session, at any phase of its life, changes nothing on waking."""

import json
import signal
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from tests.consumers.worker import pausing
from tests.consumers.worker.stage import Stage, examples, wait_for

# The last client id gets the second partition. So its peer has another transactional id, and only
# the group's generation can fence it.
LAST_ID = {"confluent": {"client.id": "z"}, "kafka-python": {"client_id": "z"}}


def test_a_pause_at_every_phase_repeats_and_loses_nothing(make_stage, client_name):
    tables = {"kafka": {"session_timeout_ms": 3000}, "model": {"kind": "naive"}}
    stages = {phase: make_stage("confluent", 2, **tables) for phase in pausing.PHASES}
    sent = []

    def send():
        events = examples(10, seed=len(sent), first=len(sent))
        sent.extend(events)
        for stage in stages.values():
            stage.send("events", events, partition=1)

    def send_until_halted():
        send()
        time.sleep(0.3)
        assert sleeper.poll() is None, sleeper.output
        return "halted" in sleeper.output

    def all_serve_again():
        since = sleeper.output.partition("resumed")[2]
        return all(f"{phase}: serving" in since for phase in stages)

    with ExitStack() as running:
        with ThreadPoolExecutor(len(stages)) as pool:
            peers = list(pool.map(running.enter_context, map(Stage.running, stages.values())))
        own = {"client": client_name, "options": LAST_ID[client_name]}
        settings = {p: s.tables | {"kafka": s.tables["kafka"] | own} for p, s in stages.items()}
        command = [sys.executable, Path(pausing.__file__), json.dumps(settings)]
        sleeper = stages["idle"].start(command)
        wait_for(send_until_halted)
        sleeper.send_signal(signal.SIGSTOP)
        send()
        wait_for(lambda: all(peer.ready and peer.group().events == len(sent) for peer in peers))
        sleeper.send_signal(signal.SIGCONT)
        wait_for(all_serve_again)
        send()
        for stage in stages.values():
            wait_for(lambda stage=stage: len(stage.predictions()) >= len(sent))
        sleeper.kill()

    for phase, stage in stages.items():
        predicted = Counter(prediction["id"] for prediction in stage.predictions())
        assert predicted == Counter(event["id"] for event in sent), phase
        assert stage.export().class_counts == Counter(event["label"] for event in sent), phase
