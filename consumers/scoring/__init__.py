"""Scores of predictions against labels, batch by batch, for the dashboard and for `evaluate`."""

from consumers.scoring.baselines import BASELINES, Baselines
from consumers.scoring.outcomes import Codebook, Label, Outcomes
from consumers.scoring.ranking import Ranking
from consumers.scoring.scorer import Scorer
from consumers.scoring.tally import Losses, Tally
from consumers.scoring.window import Window

__all__ = [
    "BASELINES",
    "Baselines",
    "Codebook",
    "Label",
    "Losses",
    "Outcomes",
    "Ranking",
    "Scorer",
    "Tally",
    "Window",
]
