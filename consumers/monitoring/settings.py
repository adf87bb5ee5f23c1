"""The `[http]` and `[log]` sections of the settings."""

from ipaddress import ip_address
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, model_validator

from consumers.errors import UserError

DEFAULT_PORT = 8000


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class HttpSettings(BaseModel):
    """Where the dashboard, `/metrics`, the health checks and `POST /predict` are served."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True, coerce_numbers_to_str=True)

    enabled: bool = True
    host: str = Field("127.0.0.1", min_length=1)
    # Unset takes 8000, or a free port when that is taken. 0 always takes a free one.
    port: int | None = Field(None, ge=0, le=65535)
    token: SecretStr | None = Field(None, min_length=1)
    token_file: Path | None = None
    max_body_bytes: int = Field(1 << 20, gt=0)

    @model_validator(mode="after")
    def _needs_a_token_beyond_loopback(self) -> Self:
        if self.token and self.token_file:
            raise ValueError("set token or token_file, not both")
        if self.enabled and not is_loopback(self.host) and not (self.token or self.token_file):
            raise ValueError(
                f"host {self.host} is open to other machines, so it needs a token: "
                "set STREAMBAYES_HTTP__TOKEN or http.token_file"
            )
        return self

    def read_token(self) -> str | None:
        if self.token_file is None:
            return self.token.get_secret_value() if self.token else None
        try:
            token = self.token_file.read_text(errors="replace").strip()
        except OSError as error:
            raise UserError(f"http.token_file {self.token_file}: {error.strerror}") from None
        if not token:
            raise UserError(f"http.token_file {self.token_file} is empty; put the token in it")
        return token


class LogSettings(BaseModel):
    """What goes to standard error, and in which form."""

    model_config = ConfigDict(extra="forbid")

    level: Literal["debug", "info", "warning", "error"] = "info"
    format: Literal["text", "json"] = "text"
