"""Notices when an expert's knowledge has turned against it, as after an abrupt drift."""

from collections.abc import Sequence
from typing import Self

from streambayes.engine.arithmetic import TINY, larger, log, smaller
from streambayes.engine.block import Block
from streambayes.engine.compiler import kernel
from streambayes.engine.fields import Scalar

_THRESHOLD = 150.0  # nats
_SLACK = 0.4  # nats a row
_WORST_ROW = 4.0  # nats


class Alarm(Block):
    """A CUSUM of the expert's log loss, less that of the base rates."""

    excess = Scalar(float, stored="excess")

    def absorb(self, others: Sequence[Self]) -> None:
        self.excess = max(part.excess for part in (self, *others))


@kernel
def rings(alarm: Alarm, probability: float, log_base_rate: float) -> bool:
    """Count a label to which the expert gave this `probability`. After ringing it starts again."""
    worse = smaller(log_base_rate - log(larger(probability, TINY)), _WORST_ROW)
    alarm.excess = larger(alarm.excess + worse - _SLACK, 0.0)
    if alarm.excess < _THRESHOLD:
        return False
    alarm.excess = 0.0
    return True
