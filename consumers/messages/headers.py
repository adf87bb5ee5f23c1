"""The headers that matter: those that a prediction keeps, and a binary CloudEvent's id."""

from collections.abc import Sequence

from consumers.kafka.client import Headers
from consumers.messages.records import MAX_ID_LENGTH
from consumers.messages.settings import MessageSettings

# W3C Trace Context, and Zipkin's B3 in one header or several.
TRACING = (
    "traceparent",
    "tracestate",
    "b3",
    "x-b3-traceid",
    "x-b3-spanid",
    "x-b3-parentspanid",
    "x-b3-sampled",
    "x-b3-flags",
)


def passed_headers(
    headers: Sequence[Headers | None], settings: MessageSettings
) -> list[Headers | None] | None:
    """For each event, the headers to pass on, or None if no event has any headers.

    The rest may hold secrets, or describe the event's own encoding.
    """
    if not any(headers):
        return None
    return _only(headers, [*TRACING, *settings.headers])


def needed_headers(
    headers: Sequence[Headers | None], settings: MessageSettings
) -> list[Headers | None]:
    """What an event must keep if it is to be decoded again elsewhere."""
    return _only(headers, [*TRACING, *settings.headers, _id_header(settings)])


def _only(headers: Sequence[Headers | None], names: list[str]) -> list[Headers | None]:
    wanted = set(map(str.lower, names))
    return [
        own and [pair for pair in own if pair[0].lower() in wanted and pair[1] is not None]
        for own in headers
    ]


def header_bytes(headers: Headers | None) -> int:
    """At least what they add to the size of their record."""
    return sum(len(name.encode()) + len(value) + 10 for name, value in headers or ())


def cloud_event_id(headers: Headers, settings: MessageSettings) -> str | None:
    """In binary mode, a CloudEvent's value is its data, and its attributes are headers."""
    attribute = dict(headers).get(_id_header(settings))
    return (
        attribute.decode(errors="replace")
        if attribute and len(attribute) <= MAX_ID_LENGTH
        else None
    )


def _id_header(settings: MessageSettings) -> str:
    return f"ce_{settings.id_field}"
