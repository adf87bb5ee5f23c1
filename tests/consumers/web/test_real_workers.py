"""The page of a real worker on Apache Kafka, while things go wrong."""

import json
import random
import re
import time
from contextlib import closing

import httpx
from confluent_kafka.admin import NewTopic

from consumers.monitoring.status import status
from tests.broker.server import Broker
from tests.browsers import until
from tests.consumers.worker.stage import Stage, examples, labels_of, unlabelled

NAIVE = {"kind": "naive"}


def start_worker(stage, **tables):
    process = stage.spawn(**tables).wait_to_say("dashboard at")
    process.address = re.search(r"dashboard at (\S+)", process.output)[1]
    return process


def has_problem(worker, problem):
    metrics = httpx.get(f"{worker.address}metrics", trust_env=False, timeout=60).text
    return f'streambayes_problem{{problem="{problem}"}} 1' in metrics


def chart_times(page):
    return until(lambda: page.evaluate("document.querySelector('#accuracy').data?.[0].x"))


def test_each_trouble_of_one_worker_is_named_and_then_over(firefox, broker):
    with closing(Stage(broker.address, label_partitions=1, model=NAIVE)) as stage:
        worker = start_worker(stage)
        page = firefox.open(worker.address)
        stage.send("events", examples(1200, attributes=8))
        page.shows("#state", "healthy")

        stage.send("events", [b"{oops"] * 300)
        page.shows("#state", "no usable events")
        page.shows("#letters", "{oops")
        assert stage.topics["dead_letters"] in page.text("#dead_letter_topic")
        assert has_problem(worker, "no_usable_events")
        events = examples(600, seed=1, attributes=8, first=1200)
        stage.send("events", unlabelled(events))
        page.shows("#incidents .ended", "no usable events")

        stage.send(
            "labels", [label | {"id": f"x{label['id']}"} for label in labels_of(events)[:200]]
        )
        page.shows("#state", "labels match no event")
        page.shows("#tiles", "Pending events600")
        page.shows("#tiles", "Unmatched labels200")
        assert has_problem(worker, "labels_match_no_event")
        stage.send("labels", labels_of(events))
        page.shows("#incidents .ended", "labels match no event")

        events = examples(1200, seed=2, attributes=8, first=1800)
        guess = random.Random(0).choice
        stage.send("events", [event | {"label": guess(["ok", "bad"])} for event in events])
        page.shows("#state", "accuracy low")
        assert has_problem(worker, "accuracy_low")
        stage.send("events", examples(1200, seed=3, attributes=8, first=3000))
        page.shows("#incidents .ended", "accuracy low")
        page.open("about:blank")


def test_a_page_shows_the_whole_group_and_its_charts_outlive_every_worker(chromium, broker):
    with closing(Stage(broker.address, partitions=2, model=NAIVE)) as stage:
        first = start_worker(stage).wait_to_say("serving")
        second = start_worker(stage, kafka={"client": "kafka-python"}).wait_to_say("serving")
        page = chromium.open(first.address)
        until(lambda: sorted(page.each("#workers td:nth-of-type(2)")) == ["0", "1"])
        (other,) = page.each("#workers tbody tr:not(:has(small)) td:nth-of-type(2)")
        stage.send("events", examples(1200), partition=1 - int(other))
        page.shows("#state", "healthy")

        stage.send("events", [b"{oops"] * 50, partition=int(other))
        page.shows("#state", "no usable events")
        assert f":{second.pid}:" in page.text("#detail")
        page.shows("#tiles", "Dead letters50")
        page.shows("#letters", "{oops")

        second.kill()
        page.shows("#state", "worker lost")
        page.shows("#detail", "taken over")
        assert has_problem(first, "worker_lost")
        began = chart_times(page)[0]
        page.open("about:blank")
        first.stop()

        page.open(start_worker(stage).address)
        page.shows("#state", "healthy")
        until(lambda: chart_times(page)[0] == began)
        page.shows("#letters", "{oops")
        assert len(page.each("#workers tbody tr")) == 1


def test_a_stopped_broker_is_named_until_it_is_back(chromium, java):
    with Broker() as broker, closing(Stage(broker.address, model=NAIVE)) as stage:
        worker = start_worker(stage)
        page = chromium.open(worker.address)
        stage.send("events", examples(1200))
        page.shows("#state", "healthy")
        broker.kill()
        page.shows("#state", "Kafka unreachable")
        assert broker.address in page.text("#detail")
        assert has_problem(worker, "kafka_unreachable")
        broker.start()
        page.shows("#incidents .ended", "Kafka unreachable")
        page.shows("#state", "healthy")


def test_labels_that_are_held_for_the_default_labels_wait_count_as_matched(broker):
    join = {"default_label": "ok", "expire_seconds": 7 * 86400}
    with closing(Stage(broker.address, label_partitions=1, model=NAIVE, join=join)) as stage:
        events = examples(1200)
        stage.send("events", unlabelled(events))
        strays = [{"id": f"stray{number}", "label": "bad"} for number in range(10)]
        stage.send("labels", strays + labels_of([e for e in events if e["label"] == "bad"]))
        figures = stage.drain()
    figures.clock = lambda: time.time() + 30
    figures.health.ready = True
    figures.refresh()
    assert (figures.pending, figures.health.pending_labels) == (1200, 10)
    assert figures.incidents.open == []
    assert "7 days" in status(figures).detail


def test_tenants_challengers_and_the_version_of_a_model_for_each_key(chromium, broker):
    events = examples(3000, attributes=8)
    for number, event in enumerate(events):
        shop = "big" if number % 2 else f"shop {number % 30}"
        event["features"] = ({} if shop == "shop 4" else event["features"]) | {"shop": shop}
    challengers = [{"kind": "naive", "name": "brief", "half_life": 9}]
    tables = {"model": NAIVE | {"per": "shop"}, "challengers": challengers}
    with closing(Stage(broker.address, **tables)) as stage:
        page = chromium.open(start_worker(stage).address)
        stage.send("events", events)
        page.shows("#totals", "3,000 events")
        page.shows("#whose", "NaiveBayes for each shop, version 1")
        assert page.each("#tenants tbody tr:first-child th") == ["big", "shop 4"]
        assert page.each("#tenants tbody tr:first-child td:first-of-type") == ["1,500", "100"]
        until(lambda: page.each("#challengers tbody td:first-of-type") == ["3,000", "3,000"])
        assert page.try_event('{"shop": "big", "x0": 9, "x1": 9}').startswith("bad")
        assert page.try_event('{"shop": "new", "x0": 9}').startswith("No answer yet")
        assert page.try_event('{"x0": 1.0}').startswith("The model refuses this event")
        stage.command("checkpoint")
        version = json.loads(stage.command("checkpoint", "--json"))["version"]
        assert version > 1
        page.shows("#whose", f"version {version}")
        page.open("about:blank")


def test_a_worker_goes_on_when_the_status_topic_refuses_its_reports(broker):
    with closing(Stage(broker.address, model=NAIVE)) as stage:
        status_topic = stage.settings().internal_topics.status
        tiny = NewTopic(status_topic, 1, config={"max.message.bytes": "100"})
        stage.admin.create_topics([tiny])[status_topic].result()
        worker = start_worker(stage).wait_to_say("the dashboard shows only this worker")
        stage.send("events", examples(100))
        until(lambda: len(stage.predictions()) == 100)
        worker.stop()
        assert worker.output.count("shows only this worker") == 1
