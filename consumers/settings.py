"""The service's settings, from a TOML file and from `STREAMBAYES_*` environment variables."""

from __future__ import annotations

import difflib
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, Self, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FilePath,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails, from_json
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from consumers.errors import UserError
from consumers.kafka.settings import KafkaSettings
from consumers.messages.settings import MessageSettings, RegistrySettings
from consumers.monitoring.settings import HttpSettings, LogSettings

if TYPE_CHECKING:
    import streambayes as sb

TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid")


class TopicSettings(_Table):
    events: TopicName = "events"
    predictions: TopicName = "predictions"
    dead_letters: TopicName = "dead-letters"
    labels: TopicName | None = None
    create_partitions: int | None = Field(None, ge=1)

    @property
    def names(self) -> dict[str, str]:
        """Each topic in use, with the key that names it."""
        keys = ("events", "predictions", "dead_letters", "labels")
        return {getattr(self, key): key for key in keys if getattr(self, key)}

    @model_validator(mode="after")
    def _differ(self) -> Self:
        if len(self.names) < 3 + bool(self.labels):
            raise ValueError("events, predictions, dead_letters and labels must all differ")
        return self


class ModelSettings(BaseModel):
    """A classifier. Keys other than these are its arguments."""

    model_config = ConfigDict(extra="allow")

    kind: Literal["naive", "weighted", "gaussian", "adaptive"] = "adaptive"
    name: str | None = None
    loss: dict[str, Any] | None = None
    classes: list[bool | int | float | str] | None = Field(None, min_length=1)
    per: str | None = Field(None, min_length=1)
    max_keys: int = Field(20_000, ge=1, le=1_000_000)

    @property
    def title(self) -> str:
        return self.name or self.kind

    @property
    def arguments(self) -> dict[str, Any]:
        return {key: _parsed(value) for key, value in (self.model_extra or {}).items()}

    def build(self, **defaults: Any) -> sb.BayesClassifier:
        import streambayes as sb

        try:
            model = sb.build_model(self.kind, defaults | self.arguments)
            self.decision_rule(model)
        except (TypeError, ValueError) as error:
            raise UserError(f'model kind "{self.kind}": {error}') from None
        return model

    def decision_rule(self, model: sb.BayesClassifier) -> sb.MinimumRisk | None:
        import streambayes as sb

        if self.loss and self.per and model.arguments.get("counts") == "complement":
            raise UserError('model.per and model.loss cannot go with counts = "complement"')
        return None if self.loss is None else sb.MinimumRisk(model, self.loss)


class WorkerSettings(_Table):
    batch_size: int = Field(2000, ge=1, le=100_000)
    commit_interval_ms: int = Field(50, ge=1, le=60_000)
    share_interval_ms: int = Field(250, ge=1)
    warm_start: FilePath | None = None
    max_unpacked_megabytes: float = Field(1000, gt=0, allow_inf_nan=False)


class JoinSettings(_Table):
    expire_seconds: float = Field(7 * 24 * 3600, gt=0, allow_inf_nan=False)
    max_pending: int = Field(50_000_000, ge=1)
    max_megabytes: float = Field(10_000, gt=0, allow_inf_nan=False)
    memory_megabytes: float = Field(1000, gt=0, allow_inf_nan=False)
    default_label: bool | int | float | str | None = None

    @field_validator("default_label")
    @classmethod
    def _is_a_label(cls, label: Any) -> Any:
        if label is None:
            return None
        from streambayes.inputs.values import as_label

        return as_label(label)


class CheckpointSettings(_Table):
    interval_seconds: float = Field(3600, ge=0, allow_inf_nan=False)
    max_count: int = Field(200, ge=3)
    max_megabytes: float = Field(1000, gt=0, allow_inf_nan=False)


class InternalTopics(NamedTuple):
    models: str
    state: str
    join: str
    waiting: str
    status: str
    checkpoints: str


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    kafka: KafkaSettings
    topics: TopicSettings = TopicSettings()
    model: ModelSettings = ModelSettings()
    challengers: list[ModelSettings] = []
    worker: WorkerSettings = WorkerSettings()
    join: JoinSettings = JoinSettings()
    checkpoints: CheckpointSettings = CheckpointSettings()
    messages: MessageSettings = MessageSettings()
    registry: RegistrySettings = RegistrySettings()
    http: HttpSettings = HttpSettings()
    log: LogSettings = LogSettings()

    @property
    def internal_topics(self) -> InternalTopics:
        return InternalTopics(*(f"{self.kafka.group}-{role}" for role in InternalTopics._fields))

    @property
    def awaits_labels(self) -> bool:
        """Whether an event that has no label waits for one."""
        return self.topics.labels is not None or self.join.default_label is not None

    @model_validator(mode="after")
    def _default_is_a_class(self) -> Self:
        label = self.join.default_label
        classes = self.model.classes
        if label is not None and classes and str(label) not in map(str, classes):
            raise ValueError(f"join.default_label {label!r} is not one of model.classes")
        return self

    @model_validator(mode="after")
    def _loss_can_apply(self) -> Self:
        if not self.model.loss:
            return self
        from streambayes.losses import Losses

        losses = Losses(self.model.loss)
        for name in losses.strangers(self.model.classes) if self.model.classes else ():
            raise ValueError(
                f"model.loss names {name!r}, which is not one of model.classes; "
                "a decision that is no class needs a cost for each of them"
            )
        for name in losses.attributes:
            if any(f"{name}.".startswith(f"{ignored}.") for ignored in self.messages.ignore):
                raise ValueError(
                    f"model.loss takes a cost from {name!r}, which messages.ignore drops; "
                    'to keep it from the model alone, give it the kind "ignore" in model.kinds'
                )
        return self

    @field_validator("challengers")
    @classmethod
    def _named_apart(cls, challengers: list[ModelSettings]) -> list[ModelSettings]:
        if len({each.title for each in challengers}) < len(challengers):
            raise ValueError("two have the same name; give each its own `name`")
        return challengers


class _WithEnvironment(BaseSettings, Settings):
    model_config = SettingsConfigDict(
        env_prefix="STREAMBAYES_", env_nested_delimiter="__", env_ignore_empty=True
    )

    @classmethod
    def settings_customise_sources(cls, *_: Any, **sources: Any) -> tuple[Any, ...]:
        return sources["env_settings"], sources["init_settings"]


def load_settings(path: Path | None = None) -> Settings:
    """Read the file, if any, and let the environment override it."""
    try:
        tables: dict[str, Any] = {"kafka": {}}
        tables |= tomllib.loads(path.read_text(encoding="utf-8-sig")) if path else {}
        for key in tables.keys() - Settings.model_fields.keys():
            raise UserError(f"{path}: {_unknown(key, list(Settings.model_fields))}")
        return _WithEnvironment(**tables)
    except OSError as error:
        raise UserError(f"cannot read {error.filename}: {error.strerror}") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path} is not valid TOML: {error}") from None
    except SettingsError as error:
        raise UserError(f"a STREAMBAYES_ variable must hold JSON: {error}") from None
    except ValidationError as error:
        faults = sorted(error.errors(), key=lambda fault: fault["type"] == "missing")
        raise UserError("settings: " + "; ".join(map(_describe, faults))) from None


def _describe(fault: ErrorDetails) -> str:
    place = [str(part) for part in fault["loc"]]
    if fault["type"] == "extra_forbidden":
        annotation: Any = Settings.model_fields[place[0]].annotation
        table = (get_args(annotation) or [annotation])[0]
        keys = [field.alias or name for name, field in table.model_fields.items()]
        return f"[{place[0]}] {_unknown(place[-1], keys)}"
    if fault["type"] == "missing":
        return f"set {'.'.join(place)} or STREAMBAYES_{'__'.join(place).upper()}"
    message = fault["msg"].removeprefix("Value error, ")
    return f"{'.'.join(place)}: {message}" if place else message


def _unknown(key: str, known: list[str]) -> str:
    close = difflib.get_close_matches(key, known, n=1)
    hint = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(known)}"
    return f"unknown key {key}: {hint}"


def _parsed(value: Any) -> Any:
    """An environment variable gives numbers and tables as text."""
    if isinstance(value, str):
        with suppress(ValueError):
            return from_json(value)
    return value
