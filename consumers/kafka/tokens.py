"""Bearer tokens for SASL: OAuth client credentials and Amazon MSK's IAM, for either client."""

import os
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from consumers.errors import UserError
from consumers.kafka.errors import Interrupted, Refused
from consumers.kafka.settings import KafkaSettings, reveal

# librdkafka asks again after 80% of what is left, and must then be given a new token.
REUSED_SHARE = 0.5
UNSTATED_LIFETIME_SECONDS = 300
LOGIN_REFUSED = (400, 401, 403, 404, 405)


class Token(NamedTuple):
    value: str
    expires: float  # Unix seconds


class TokenSource:
    """One token for all of a client's connections, renewed halfway through its life."""

    def __init__(self, issue: Callable[[], Token]) -> None:
        self._issue = issue
        self._lock = threading.Lock()
        self._renew()

    def fetch(self) -> Token:
        """While the issuer is down, the old token serves until it expires."""
        with self._lock:
            if time.time() >= self._renew_at:
                try:
                    self._renew()
                except UserError:
                    if time.time() >= self._token.expires:
                        raise
            return self._token

    def _renew(self) -> None:
        self._token = self._issue()
        now = time.time()
        self._renew_at = now + REUSED_SHARE * (self._token.expires - now)


def token_source(settings: KafkaSettings) -> TokenSource | None:
    """None unless the settings log in by token. The first is fetched now, to name any fault."""
    if settings.oauth_token_url:
        issue, extra = _client_credentials, "oauth"
    elif settings.sasl_mechanism == "AWS_MSK_IAM":
        issue, extra = _msk_iam, "aws"
    else:
        return None
    try:
        return TokenSource(lambda: issue(settings))
    except ImportError as error:
        raise UserError(
            f"{settings.sasl_mechanism} needs the {extra} extra ({error}): pip install '.[{extra}]'"
        ) from None


def _client_credentials(settings: KafkaSettings) -> Token:
    from authlib.integrations.httpx_client import OAuth2Client

    client = OAuth2Client(
        settings.sasl_username,
        reveal(settings.sasl_password),
        scope=settings.oauth_scope,
        timeout=settings.connect_timeout_ms / 1000,
    )
    client.register_compliance_hook("access_token_response", _checked)
    try:
        with client:
            granted = client.fetch_token(settings.oauth_token_url, grant_type="client_credentials")
        lifetime = float(granted.get("expires_in") or UNSTATED_LIFETIME_SECONDS)
        return Token(granted["access_token"], time.time() + lifetime)
    except UserError:
        raise
    except Exception as error:  # those of HTTP, TLS and JSON, and an answer with no token
        cause = settings.redact(f"{type(error).__name__}: {error}")
        raise Interrupted(f"cannot get a token from kafka.oauth_token_url ({cause})") from None


def _checked(response: Any) -> Any:
    """The reply's body is left out, since it may echo the secret."""
    if response.status_code in LOGIN_REFUSED:
        raise Refused(
            f"kafka.oauth_token_url answered HTTP {response.status_code}: check it, "
            "sasl_username (the client id), sasl_password (its secret) and oauth_scope"
        )
    return response


def _msk_iam(settings: KafkaSettings) -> Token:
    import boto3
    from aws_msk_iam_sasl_signer.MSKAuthTokenProvider import generate_auth_token

    try:
        region = settings.aws_region or os.environ.get("AWS_REGION") or boto3.Session().region_name
        if not region:
            raise UserError("AWS_MSK_IAM needs the cluster's region: set kafka.aws_region")
        value, expires_ms = generate_auth_token(region)
    except UserError:
        raise
    except Exception as error:  # with no credentials at all, the signer fails on None
        raise Interrupted(
            f"cannot sign in to MSK: check the AWS credentials ({type(error).__name__}: {error})"
        ) from None
    return Token(value, expires_ms / 1000)
