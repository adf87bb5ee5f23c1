"""Scores of predictions against labels, batch by batch, for the dashboard and for `evaluate`."""

from consumers.scoring.baselines import BASELINES, Baselines
from consumers.scoring.outcomes import Codebook, Label, Outcomes
from consumers.scoring.scorer import Scorer
from consumers.scoring.tally import Tally

__all__ = ["BASELINES", "Baselines", "Codebook", "Label", "Outcomes", "Scorer", "Tally"]
