"""The wire format: events and labels in, predictions out."""

from consumers.messages.decoder import Decoder, Events, Labels
from consumers.messages.errors import RegistryUnavailable, Rejection
from consumers.messages.headers import header_bytes, needed_headers, passed_headers
from consumers.messages.predictions import encode_predictions
from consumers.messages.settings import MessageSettings, RegistrySettings

__all__ = [
    "Decoder",
    "Events",
    "Labels",
    "MessageSettings",
    "RegistrySettings",
    "RegistryUnavailable",
    "Rejection",
    "encode_predictions",
    "header_bytes",
    "needed_headers",
    "passed_headers",
]
