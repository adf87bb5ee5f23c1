"""The `[kafka]` table: how to reach the cluster, in the same words for every client."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FilePath, SecretStr, model_validator

SECRET_WORDS = ("password", "secret", "token", "key", "passphrase", "jaas")


class KafkaSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    bootstrap_servers: str = Field(min_length=1)
    group: str = Field("streambayes", pattern=r"^[A-Za-z0-9._-]{1,200}$")
    client: Literal["confluent", "kafka-python"] = "confluent"
    session_timeout_ms: int = Field(10_000, ge=1000, le=300_000)
    connect_timeout_ms: int = Field(5000, ge=100)
    transaction_timeout_ms: int = Field(30_000, ge=2000)
    max_record_bytes: int = Field(900_000, ge=16_384, le=1_000_000)
    skip_lost_offsets: bool = False
    adopt_offsets: bool = False
    embedded: bool = False

    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    ssl_ca_file: FilePath | None = None
    ssl_certificate_file: FilePath | None = None
    ssl_key_file: FilePath | None = None
    ssl_key_password: SecretStr | None = None
    ssl_key_password_file: FilePath | None = None
    ssl_check_hostname: bool = True
    sasl_mechanism: str = "PLAIN"
    sasl_username: str | None = None
    sasl_password: SecretStr | None = None
    sasl_password_file: FilePath | None = None
    oauth_token_url: str | None = Field(None, pattern=r"^https?://[^@]+$")
    oauth_scope: str | None = None
    oauth_extensions: dict[str, str] = {}
    aws_region: str | None = None

    options: dict[str, Any] = Field({}, repr=False, exclude=True)
    consumer_options: dict[str, Any] = Field({}, repr=False, exclude=True)
    producer_options: dict[str, Any] = Field({}, repr=False, exclude=True)

    @model_validator(mode="after")
    def _complete_security(self) -> Self:
        for name in ("sasl_password", "ssl_key_password"):
            if file := getattr(self, f"{name}_file"):
                setattr(self, name, SecretStr(file.read_text().rstrip("\r\n")))
        sasl = self.security_protocol.startswith("SASL")
        if self.oauth_token_url and not (sasl and self.sasl_mechanism == "OAUTHBEARER"):
            raise ValueError(
                'oauth_token_url needs security_protocol = "SASL_SSL" '
                'and sasl_mechanism = "OAUTHBEARER"'
            )
        has_token = self.oauth_token_url or self.options  # options may set up the client's own
        if sasl and self.sasl_mechanism == "OAUTHBEARER" and not has_token:
            raise ValueError("OAUTHBEARER needs oauth_token_url")
        if self.sasl_mechanism == "AWS_MSK_IAM" and self.security_protocol != "SASL_SSL":
            raise ValueError('AWS_MSK_IAM needs security_protocol = "SASL_SSL"')
        by_password = self.sasl_mechanism.startswith(("PLAIN", "SCRAM"))
        needs_password = sasl and (by_password or self.oauth_token_url)
        if needs_password and not (self.sasl_username and self.sasl_password):
            raise ValueError("SASL needs sasl_username, and sasl_password or sasl_password_file")
        if self.sasl_password and not sasl:
            raise ValueError('a SASL password needs security_protocol = "SASL_SSL"')
        if (self.ssl_ca_file or self.ssl_certificate_file) and "SSL" not in self.security_protocol:
            raise ValueError('TLS files need security_protocol = "SSL" or "SASL_SSL"')
        return self

    def redact(self, error: object) -> str:
        """A client's message on one line, without any secret that it may have echoed."""
        passed = self.options | self.consumer_options | self.producer_options
        secrets = [
            str(value) for name, value in passed.items() if any(w in name for w in SECRET_WORDS)
        ]
        secrets += [reveal(self.sasl_password) or "", reveal(self.ssl_key_password) or ""]
        text = str(error)
        for secret in filter(None, secrets):
            text = text.replace(secret, "***")
        return " ".join(text.split())


def reveal(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None
