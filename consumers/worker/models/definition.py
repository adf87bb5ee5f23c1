"""What each stored model starts from, and what its stored shards must match."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from zlib import crc32

import streambayes as sb
from consumers.errors import UserError
from consumers.settings import ModelSettings, Settings
from consumers.worker.state.keys import FIRST_TASK, INITIAL_MODEL


@dataclass(frozen=True)
class Definition:
    name: str  # in the stored records
    empty: sb.BayesClassifier
    start: Callable[[], sb.BayesClassifier]

    def new_shard(self, task: str) -> sb.BayesClassifier:
        """What the model starts from belongs to the first task, which is how it is counted once."""
        return self.start() if task == FIRST_TASK else self.empty.copy()

    def adopt(self, shard: sb.BayesClassifier) -> sb.BayesClassifier:
        """A stored shard, if it is of this model."""
        _check_match(self.empty, shard, "the group's state", "start afresh under a new kafka.group")
        return shard


def configured(settings: Settings) -> Definition:
    """The model of `[model]`, with its warm start."""
    path = settings.worker.warm_start
    if path is None:
        empty = settings.model.build()
        return Definition(INITIAL_MODEL, empty, empty.copy)
    try:
        warm = sb.from_bytes(path.read_bytes())
    except (sb.ModelFileError, OSError) as error:
        raise UserError(f"worker.warm_start: cannot load {path}: {error}") from None
    empty = settings.model.build(kinds=warm.arguments["kinds"])
    _check_match(empty, warm, f"worker.warm_start ({path})", "use another file")
    return Definition(INITIAL_MODEL, empty, warm.copy)


def challenger(settings: ModelSettings) -> Definition:
    """Its stored name follows from its settings, so a changed challenger is a new one."""
    identity = json.dumps([settings.title, settings.kind, settings.arguments], sort_keys=True)
    empty = settings.build()
    return Definition(f"challenger-{crc32(identity.encode()):08x}", empty, empty.copy)


def signature(model: sb.BayesClassifier) -> str:
    arguments = ", ".join(f"{key}={value!r}" for key, value in model.arguments.items())
    return f'kind "{model.kind}" ({arguments})'


def _check_match(
    wanted: sb.BayesClassifier, found: sb.BayesClassifier, holder: str, way_out: str
) -> None:
    if type(found) is not type(wanted) or found.arguments != wanted.arguments:
        raise UserError(
            f"[model] asks for {signature(wanted)}, but {holder} holds {signature(found)}; "
            f"make [model] match it, or {way_out}"
        )
