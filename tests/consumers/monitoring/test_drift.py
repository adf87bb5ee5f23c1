import numpy as np
import pytest
from river import drift

from consumers.monitoring.drift import NEW_NORMAL_SECONDS, HitRate


def hits_at(rates, lengths, seed):
    rates = np.repeat(rates, lengths)
    return np.random.default_rng(seed).random(len(rates)) < rates


@pytest.mark.parametrize("seed", range(5))
def test_blocks_find_a_change_about_when_adwin_does_row_by_row(seed):
    hits = hits_at([0.9, 0.75], [20000, 4000], seed)
    adwin, rate = drift.ADWIN(), HitRate(32, 0.12)
    for row, hit in enumerate(hits.tolist()):
        adwin.update(hit)
        if adwin.drift_detected and row > 20000:
            break
    assert rate.update(hits[:20000], 0) == []
    before, after = rate.update(hits[20000 : row + 300], 0)[0]
    assert before == pytest.approx(0.9, abs=0.02)
    assert after == pytest.approx(0.75, abs=0.08)


@pytest.mark.parametrize("start", range(6000, 6032, 5))
def test_a_short_burst_of_errors_is_found_and_its_depth_told(start):
    hits = hits_at([0.98, 0.4, 0.98], [start, 64, 500], start)
    before, after = HitRate(32, 0.12).update(hits, 0)[0]
    assert before == pytest.approx(0.98, abs=0.01)
    assert after < 0.8


@pytest.mark.parametrize(("block", "tolerance"), [(32, 0.12), (3, 0.5)])
@pytest.mark.parametrize("usual", [0.1, 0.5, 0.95])
def test_a_steady_rate_is_never_low(block, tolerance, usual):
    rate = HitRate(block, tolerance)
    for hits in hits_at([usual], [block * 3000], 0).reshape(-1, block):
        rate.update(hits, 0)
        assert rate.level.low_since is None


def test_a_low_rate_becomes_the_usual_one_only_after_a_day():
    rate = HitRate(32, 0.12)
    rate.update(hits_at([0.9, 0.6], [2000, 50_000], 0), 0)
    assert rate.level.low_since == 0
    assert rate.level.usual == pytest.approx(0.9, abs=0.02)
    rate.update(hits_at([0.6], [2000], 1), NEW_NORMAL_SECONDS + 1)
    assert rate.level.low_since is None
