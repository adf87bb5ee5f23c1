"""The `[messages]` and `[registry]` settings."""

from functools import cache
from typing import Self
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FilePath,
    SecretStr,
    field_validator,
    model_validator,
)


class MessageSettings(BaseModel):
    """Where a message keeps its parts (dotted names reach nested fields), and its limits."""

    model_config = ConfigDict(extra="forbid", serialize_by_alias=True)

    id_field: str = Field("id", min_length=1)
    features_field: str = Field("features", min_length=1)
    label_field: str = Field("label", min_length=1)
    ignore: list[str] = []
    unwrap: bool = True
    copied: list[str] = Field([], alias="copy")  # a pydantic model has a method of that name
    headers: list[str] = []
    max_bytes: int = Field(1_000_000, ge=1)
    max_attributes: int = Field(5_000, ge=1, le=5_000)
    max_depth: int = Field(8, ge=1, le=100)

    @model_validator(mode="after")
    def _fields_differ(self) -> Self:
        if len({self.id_field, self.features_field, self.label_field}) < 3:
            raise ValueError("id_field, features_field and label_field must all differ")
        return self

    @property
    def named_fields(self) -> frozenset[str]:
        """The outermost fields that the settings reach into, or take as the features."""
        return _outermost(self.features_field, self.id_field, self.label_field, *self.ignore)


@cache
def _outermost(features_field: str, *others: str) -> frozenset[str]:
    paths = [features_field, *(path for path in others if "." in path)]
    return frozenset(path.partition(".")[0] for path in paths)


class RegistrySettings(BaseModel):
    """A Confluent Schema Registry. Without `url`, only plain JSON is read."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    url: str | None = None
    username: str | None = None
    password: SecretStr | None = None
    password_file: FilePath | None = None
    ca_file: FilePath | None = None
    certificate_file: FilePath | None = None
    key_file: FilePath | None = None
    key_password: SecretStr | None = None
    timeout_seconds: float = Field(5.0, gt=0)

    @field_validator("url")
    @classmethod
    def _plain_address(cls, url: str | None) -> str | None:
        if url is None:
            return None
        if "@" in url:
            raise ValueError("put the credentials in username and password, not in the URL")
        if any(urlsplit(part.strip()).scheme not in ("http", "https") for part in url.split(",")):
            raise ValueError("must start with http:// or https://")
        return url

    @model_validator(mode="after")
    def _complete_login(self) -> Self:
        passwords = (self.password is not None) + (self.password_file is not None)
        if passwords != (self.username is not None):
            raise ValueError("username goes with exactly one of password and password_file")
        return self
