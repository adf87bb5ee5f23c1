"""Moves what was learned between cores and files: merging, exporting and restoring."""

from collections.abc import Sequence

import numpy as np

from streambayes.classifiers import pruning
from streambayes.classifiers.core import Core
from streambayes.engine import storing
from streambayes.engine.resizing import apply, resized
from streambayes.inputs.schema import COUNTS, Schema
from streambayes.model_file import Contents


def absorb(core: Core, others: Sequence[Core]) -> None:
    """Merge `others` into `core`. It spoils them, and an exception spoils `core` too."""
    cores = [core, *others]
    schema = Schema(core.schema.most_joint)
    moves = [schema.adopt(each.schema, range(len(each.schema.attributes))) for each in cores]
    for each in cores:
        each.flush()
    sizes = core.sizes(schema) | {"words": 0, "terms": 0}
    for axis in core.state.extents():
        sizes[axis] = max(each.state.extents()[axis] for each in cores)
    for each, move in zip(cores, moves, strict=True):
        apply(resized(each.state, sizes, move))
    core.state.absorb([each.state for each in others])
    schema.resolve_kinds(core.state.coverage.uses, core.state.coverage.cell_uses)
    core.adopt(schema)
    core.flush()
    pruning.shed_classes(core)
    core.end_learning()


def can_hold(core: Core, other: Core) -> bool:
    """Whether what `other` has learned means the same under the arguments of `core`."""
    names = [*other.schema.by_name, *other.schema.attributes[COUNTS].cells]
    return (
        core.recipe is other.recipe
        and core.encoder.once_per_row == other.encoder.once_per_row
        and all(core.encoder.kinds.of(name) == other.encoder.kinds.of(name) for name in names)
    )


def export(core: Core) -> Contents:
    """All that was learned. The arrays are views of the state."""
    core.repair()
    core.grant_extents()
    description = {"schema": core.schema.to_data(), "roles": core.recipe.roles}
    return Contents(description, storing.export(core.state, core.sizes()))


def restore(core: Core, contents: Contents) -> None:
    """Take over a file's contents. Only for a new core, which an exception spoils."""
    roles = contents.description["roles"]
    core.schema.restore(contents.description["schema"])
    sizes = core.sizes() | {"roles": len(roles)}
    storing.restore(core.state, contents.arrays, sizes, contents.defaults)
    if not core.state.is_consistent():
        raise ValueError("its parts do not agree")
    numbers = {role: number for number, role in enumerate(core.recipe.roles)}
    core.fit(core.schema, {"roles": np.array([numbers.get(role, -1) for role in roles], int)})
