"""How much room a model's arrays are given along the axes of its schema."""

from streambayes.engine.fields import Sizes
from streambayes.inputs.reader import MOST_WORDS
from streambayes.inputs.schema import LEADING, Schema

_MANY_CLASSES = 32


def room_for(schema: Schema, room: Sizes, words: int) -> dict[str, int]:
    """Room for `schema` and a row of so many `words`, growing from `room`.

    An axis that is too short doubles, except where a large table would have much to spare.
    """
    needed = schema.sizes()
    needed["words"] = max(words, MOST_WORDS if schema.bags else 0)
    needed["classes"] = max(needed["classes"], 2)
    grown = dict(room)
    for axis, size in needed.items():
        if size > room.get(axis, -1):
            factor = 1.25 if axis == "classes" and size > _MANY_CLASSES else 2
            grown[axis] = max(size, int(factor * room.get(axis, 0)))
    grown["cells"] = max(needed["cells"], min(grown["cells"], 9 * schema.most_cells // 8))
    grown["leading"] = min(grown["attributes"], LEADING)
    grown["joint"] = -(-grown["joint"] // 4) * 4  # the kernels take four rows at a time
    return grown
