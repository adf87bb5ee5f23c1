"""Choose among checkpoints: the one that an operator means, and those that make way."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime

from consumers.errors import UserError
from consumers.settings import CheckpointSettings
from consumers.worker.state.records import Checkpoint

SCHEDULED = "scheduled"
# How much wider a gap the loss of a checkpoint may leave if nobody asked for it.
SCHEDULED_DISCOUNT = 24


def format_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def find(checkpoints: Mapping[int, Checkpoint], version_or_time: str) -> Checkpoint:
    """That version, or the last checkpoint at or before that time. A bare time is local."""
    advice = "`streambayes history` lists those that are kept"
    if not checkpoints:
        raise UserError("the group has no checkpoint yet")
    if version_or_time.isdecimal():
        version = int(version_or_time)
        if version in checkpoints:
            return checkpoints[version]
        earlier = [each for each in checkpoints if each < version < max(checkpoints)]
        nearest = f" any more, and the last before it is {max(earlier)}" if earlier else ""
        raise UserError(f"there is no version {version}{nearest}; {advice}")
    try:
        moment = datetime.fromisoformat(version_or_time)
    except ValueError:
        raise UserError(
            f"{version_or_time!r} is neither a version nor a time such as 2026-03-01T14:30Z"
        ) from None
    # `history` shows whole seconds, and such a time must find the checkpoint that it is shown for.
    whole = not moment.microsecond
    before = [
        version
        for version, each in checkpoints.items()
        if (int(each.time) if whole else each.time) <= moment.timestamp()
    ]
    if not before:
        first = format_time(checkpoints[min(checkpoints)].time)
        raise UserError(f"the first checkpoint is of {first}, after {version_or_time}; {advice}")
    return checkpoints[max(before)]


def surplus(
    checkpoints: Collection[Checkpoint], limits: CheckpointSettings, now: float
) -> list[Checkpoint]:
    """Those to remove so that the rest fit the limits, with gaps that grow with their age.

    The latest stays, and so do the installed one and the one that would undo it.
    """
    kept = sorted(checkpoints, key=lambda each: each.version)
    installed = max((each.version for each in kept if each.installs), default=-1)
    protected = {kept[-1].version, installed, installed - 1}

    def loss(place: int) -> float:
        if place == 0:
            return float("inf")
        gap = kept[place + 1].time - kept[place - 1].time
        discount = SCHEDULED_DISCOUNT if kept[place].reason == SCHEDULED else 1
        return gap / max(now - kept[place].time, 1) / discount

    removed = []
    while len(kept) > limits.max_count or sum(c.size for c in kept) > limits.max_megabytes * 1e6:
        places = [place for place, each in enumerate(kept) if each.version not in protected]
        if not places:
            break
        removed.append(kept.pop(min(places, key=loss)))
    return removed
