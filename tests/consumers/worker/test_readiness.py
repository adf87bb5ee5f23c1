"""What `/readyz` and the lag say while the cluster fails or changes."""

import re
import signal
from contextlib import ExitStack, closing

import confluent_kafka as ck
import httpx
from confluent_kafka.admin import NewPartitions

from consumers.kafka import ADAPTERS
from tests.consumers.worker.stage import examples, wait_for

NAIVE = {"kind": "naive"}


def ask(worker, path):
    address = re.search(r"dashboard at (http://[^/\s]+)", worker.output)[1]
    return httpx.get(address + path, trust_env=False, timeout=30)


def all_answer(workers, status):
    return all(ask(worker, "/readyz").status_code == status for worker in workers)


def test_readyz_fails_through_an_outage_and_a_rebalance(broker, make_stage):
    stages = [make_stage(client, model=NAIVE) for client in ADAPTERS]
    workers = [stage.spawn() for stage in stages]
    for worker in workers:
        worker.wait_to_say("serving")
    assert all_answer(workers, 200)

    # A frozen broker closes no connection, so the clients have nothing to notice.
    broker.process.send_signal(signal.SIGSTOP)
    try:
        wait_for(lambda: all_answer(workers, 503), seconds=15)
        assert {ask(worker, "/readyz").text for worker in workers} == {"Kafka does not answer"}
        assert {ask(worker, "/healthz").status_code for worker in workers} == {200}
    finally:
        broker.process.send_signal(signal.SIGCONT)
    wait_for(lambda: all_answer(workers, 200))

    with ExitStack() as members:

        def join(stage):
            options = {"group.id": stage.name, "partition.assignment.strategy": "range"}
            member = members.enter_context(closing(ck.Consumer(stage.client_config | options)))
            assigned = []
            member.subscribe([stage.topics["events"]], on_assign=lambda *_: assigned.append(True))
            return lambda: member.poll(0.05) or assigned

        for stage in stages:
            wait_for(join(stage))
        wait_for(lambda: all_answer(workers, 200))
        for stage in stages:
            join(stage)  # the first member polls no more, so this rebalance cannot end
        wait_for(lambda: all_answer(workers, 503), seconds=15)
    wait_for(lambda: all_answer(workers, 200))


def test_added_partitions_are_read_and_shown_within_half_a_minute(make_stage, client_name):
    stage = make_stage(client_name, model=NAIVE)
    topic = stage.topics["events"]
    with stage.running() as figures:
        stage.admin.create_partitions([NewPartitions(topic, 2)])[topic].result()
        wait_for(lambda: len(stage.producer.list_topics(topic).topics[topic].partitions) == 2)
        stage.send("events", examples(10), partition=1)
        wait_for(lambda: figures.group().events == 10, seconds=30)
        wait_for(lambda: figures.health.lag.get((topic, 1)) == 0)
