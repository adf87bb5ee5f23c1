"""Simulated card payments, of which a few end in a chargeback.

`python -m consumers.demo.payments [DAYS]` prints them as CSV, up to the last midnight (UTC).

Each card has a usual amount and a few usual terminals. A stolen card makes extra, larger payments
for ten days. At a skimmed terminal, most payments are fraud for three weeks.
"""

import csv
import sys
import time
from collections.abc import Iterator

import numpy as np

COLUMNS = ("id", "paid_at", "card", "terminal", "amount", "label")
DAY = 86_400
CARDS = 1000
TERMINALS = 1000
TERMINALS_OF_A_CARD = 10
PAYMENTS_A_DAY = 1000
THEFTS_A_DAY = 0.5
THEFT_DAYS = 10
THIEF_PAYMENTS_A_DAY = 1.5
SKIMMERS_A_DAY = 0.4
SKIMMER_DAYS = 21
SKIMMED_SHARE = 0.8


def payments(days: int, end: int) -> Iterator[tuple[str, str, str, str, float, str]]:
    """Rows in time order. `end` is a Unix time, and shifts nothing but the times."""
    random = np.random.default_rng(0)
    usual_amount = random.lognormal(3.4, 0.5, CARDS)
    usual_terminals = random.integers(TERMINALS, size=(CARDS, TERMINALS_OF_A_CARD))
    stolen_until = np.zeros(CARDS)
    skimmed_until = np.zeros(TERMINALS)
    for day in range(days):
        stolen_until[random.choice(CARDS, random.poisson(THEFTS_A_DAY))] = day + THEFT_DAYS
        skimmed = random.choice(TERMINALS, random.poisson(SKIMMERS_A_DAY))
        skimmed_until[skimmed] = day + SKIMMER_DAYS

        stolen = np.flatnonzero(stolen_until > day)
        by_thieves = np.repeat(stolen, random.poisson(THIEF_PAYMENTS_A_DAY, len(stolen)))
        cards = np.concatenate([random.choice(CARDS, PAYMENTS_A_DAY - len(by_thieves)), by_thieves])
        is_theft = np.arange(PAYMENTS_A_DAY) >= PAYMENTS_A_DAY - len(by_thieves)
        terminals = usual_terminals[cards, random.choice(TERMINALS_OF_A_CARD, PAYMENTS_A_DAY)]
        terminals[is_theft] = random.choice(TERMINALS, len(by_thieves))
        amounts = usual_amount[cards] * random.lognormal(0, 0.35, PAYMENTS_A_DAY)
        amounts[is_theft] *= 6
        is_skimmed = (skimmed_until[terminals] > day) & (random.random(len(cards)) < SKIMMED_SHARE)

        seconds = np.sort(random.integers(DAY, size=PAYMENTS_A_DAY))
        for number, n in enumerate(random.permutation(PAYMENTS_A_DAY)):
            paid_at = time.gmtime(end - (days - day) * DAY + seconds[number])
            yield (
                f"p{day * PAYMENTS_A_DAY + number}",
                time.strftime("%Y-%m-%dT%H:%M:%SZ", paid_at),
                f"c{cards[n]}",
                f"t{terminals[n]}",
                round(amounts[n], 2),
                "fraud" if is_theft[n] or is_skimmed[n] else "",
            )


if __name__ == "__main__":
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(COLUMNS)
    midnight = int(time.time()) // DAY * DAY
    writer.writerows(payments(int(sys.argv[1]) if sys.argv[1:] else 60, midnight))
