"""What each stored model starts from, and what its stored shards must match."""

import json
from dataclasses import dataclass
from zlib import crc32

import streambayes as sb
from consumers.errors import UserError
from consumers.settings import ModelSettings, Settings
from consumers.worker.models import stored
from consumers.worker.models.stored import KeyTable, Stored
from consumers.worker.state.keys import INITIAL_MODEL

OTHER_WAYS = "change the model with `streambayes deploy`, or start afresh under a new kafka.group"


@dataclass(frozen=True, eq=False)
class Definition:
    name: str  # in the stored records
    per: str | None
    empty: sb.BayesClassifier
    start: bytes  # packed, for a shard that has never been stored
    version: int = 0  # of the checkpoint that installed it
    strict: bool = False

    @classmethod
    def starting_from(
        cls, name: str, model: Stored, version: int = 0, strict: bool = False
    ) -> "Definition":
        per = model.per if isinstance(model, KeyTable) else None
        classifier = stored.classifier_of(model)
        empty = classifier.clone()
        empty.read_as(classifier.readings)  # or each shard would decide that afresh
        return cls(name, per, empty, stored.pack(model), version, strict)

    def adopt(self, model: sb.BayesClassifier) -> sb.BayesClassifier:
        """A stored model under these arguments. If `strict`, it must already have them."""
        if self.strict:
            _check_match(self.empty, model, "the group's state", OTHER_WAYS)
        return stored.like(self.empty, model)


def configured(settings: Settings) -> Definition:
    """The model of `[model]`, with its warm start."""
    per = settings.model.per
    path = settings.worker.warm_start
    if path is None:
        start = stored.from_file(settings.model.build(), per, "[model]")
    else:
        holder = f"worker.warm_start ({path})"
        try:
            start = stored.from_file(sb.from_bytes(path.read_bytes()), per, holder)
        except (sb.ModelFileError, OSError) as error:
            raise UserError(f"worker.warm_start: cannot load {path}: {error}") from None
        warm = stored.classifier_of(start)
        wanted = settings.model.build(kinds=warm.arguments["kinds"])
        _check_match(wanted, warm, holder, "use another file")
    return Definition.starting_from(INITIAL_MODEL, start, strict=True)


def challenger_name(settings: ModelSettings) -> str:
    """It follows from the settings, so a changed challenger is a new one."""
    identity = json.dumps([settings.title, settings.kind, settings.arguments], sort_keys=True)
    return f"challenger-{crc32(identity.encode()):08x}"


def challenger(settings: ModelSettings, per: str | None) -> Definition:
    start = stored.from_file(settings.build(), per, "[[challengers]]")
    return Definition.starting_from(challenger_name(settings), start)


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
