import itertools
import random
import tracemalloc

import pytest
from scipy.stats import ks_2samp

from consumers.demo import stream
from consumers.monitoring.shift import AttributeShift


def watcher():
    return AttributeShift(itertools.count(step=2).__next__)  # time passes at every look


def row(rng, changed):
    return {
        "steady": rng.gauss(0, 1),
        "digits": str(rng.gauss(0, 1)) if changed else rng.gauss(0, 1),
        "id": f"user-{rng.random()}",
        "price": f"${rng.randrange(100)}.50",
        "tags": [rng.choice("abc"), "z"],
        "flag": rng.random() < 0.5,
        "moved": rng.gauss(1.5 * changed, 1),
        "country": rng.choices(["DE", "FR", "IT"], [1, 1, 8] if changed else [5, 4, 1])[0],
        "broken": rng.choice([None, "n/a", float("nan"), ""]) if changed else rng.random(),
        **({"arrived": 1} if changed else {"left": "yes"}),
    }


@pytest.mark.parametrize("seed", range(5))
def test_only_what_changed_is_reported(seed):
    rng, shift = random.Random(seed), watcher()
    rows = [row(rng, changed=i >= 2600) for i in range(3200)]
    for start in range(0, 3200, 100):
        assert start > 2600 or {found.state for found in shift.report()} <= {"steady"}
        shift.sample(rows[start : start + 100])
    report = {found.name: found for found in shift.report()}
    assert {name: found.state for name, found in report.items() if found.state != "steady"} == {
        "moved": "shifted",
        "country": "shifted",
        "broken": "missing",
        "left": "missing",
        "arrived": "new",
    }
    moved = [x["moved"] for x in rows]
    assert report["moved"].distance == pytest.approx(ks_2samp(moved[:2000], moved[2600:]).statistic)
    category, before, now = report["country"].categories[0]
    assert (category, round(before, 1), round(now, 1)) == ("IT", 0.1, 0.8)


def test_the_demos_swapped_red_and_blue_read_as_shifted():
    shift = watcher()
    rows = [event["features"] for event in itertools.islice(stream.events(3000), 3700)]
    for start in range(0, 3700, 100):
        shift.sample(rows[start : start + 100])
    changed = {found.name for found in shift.report() if found.state != "steady"}
    assert changed == {"hue-mean", "rawred-mean", "rawblue-mean", "exred-mean", "exblue-mean"}


def test_memory_stays_flat_under_endless_names_and_categories():
    shift, fresh = watcher(), itertools.count()

    def feed(batches):
        for _ in range(batches):
            shift.sample([{f"n{next(fresh)}": 1, "id": f"v{next(fresh)}"} for _ in range(200)])
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        early, late = feed(30), feed(200)
    finally:
        tracemalloc.stop()
    assert late < early + 50_000
    assert [found.name for found in shift.report()] == ["id"]
