"""Sending a session to a tracing backend, through OpenTelemetry's own OTLP/HTTP exporter."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Iterator
from importlib.metadata import entry_points
from urllib.parse import urlsplit

import requests
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExportResult
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.util.re import parse_env_headers

from playground.errors import UsageError
from playground.exports import genai, otlp_receipts
from playground.sessions.timeline import Timeline
from playground.settings import read_environment
from playground.text import count, one_line

_BATCH_SPANS, _BATCH_CHARS = 512, 1_000_000


class NotSent(Exception):
    """The backend could not be reached, or did not take every span. The message says how far it got."""


class _Complaints(logging.Handler):
    """The exporter gives its reasons only to the log."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


def traces_url(endpoint: str) -> str:
    """An address without a path gets the protocol's own."""
    try:
        parts = urlsplit(endpoint.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return (parts if parts.path.strip("/") else parts._replace(path="/v1/traces")).geturl()
    except ValueError:
        pass
    raise UsageError(f"{endpoint!r} is not an OTLP/HTTP address. Give one such as http://localhost:4318/v1/traces.")


def send(timeline: Timeline, endpoint: str) -> str:
    """Returns a line that says what was sent. Raises `NotSent`."""
    url, environment = traces_url(endpoint), read_environment()
    headers = environment.get("OTEL_EXPORTER_OTLP_TRACES_HEADERS") or environment.get("OTEL_EXPORTER_OTLP_HEADERS", "")
    resource = Resource.create({"service.name": environment.get("OTEL_SERVICE_NAME") or genai.AGENT})
    spans = list(genai.spans(timeline))
    log, complaints, sent = logging.getLogger("opentelemetry"), _Complaints(), 0
    answers: list[requests.Response] = []
    warning = ""
    http = _http_session()
    http.hooks["response"].append(lambda response, **_: answers.append(response))
    log.addHandler(complaints)
    try:
        exporter = OTLPSpanExporter(url, headers=parse_env_headers(headers, liberal=True), session=http)
        complaints.messages.clear()  # one about a malformed header would quote its secret
        try:
            for batch in _batches(spans):
                if exporter.export([_readable(span, resource) for span in batch]) is SpanExportResult.SUCCESS:
                    # Some versions of the exporter follow a redirect, which can drop the request's body.
                    answer = next((each for each in answers if each.is_redirect), answers[-1])
                    receipt = otlp_receipts.read(answer, len(batch))
                else:
                    receipt = otlp_receipts.Receipt(len(batch), next(iter(complaints.messages), "No reason was given."))
                sent += len(batch) - receipt.rejected
                if receipt.rejected:
                    raise NotSent(
                        f"{url} took {sent:,} of {count(len(spans), 'span')}. {one_line(receipt.remark, 300)}"
                    )
                if receipt.remark:
                    warning = f" It warns: {one_line(receipt.remark, 300)}"
                answers.clear()
                complaints.messages.clear()
        finally:
            exporter.shutdown()  # type: ignore[no-untyped-call]
    finally:
        log.removeHandler(complaints)
    return f"Sent {count(sent, 'span')} in {count(len({span.trace_id for span in spans}), 'trace')} to {url}.{warning}"


def _http_session() -> requests.Session:
    """The one that the exporter would make for itself, which is a credential provider's if one is named."""
    variables = (f"OTEL_PYTHON_EXPORTER_OTLP_HTTP_{signal}CREDENTIAL_PROVIDER" for signal in ("", "TRACES_"))
    if not (name := next(filter(None, map(os.getenv, variables)), None)):
        return requests.Session()
    for provider in entry_points(group="opentelemetry_otlp_credential_provider", name=name):
        session: requests.Session = provider.load()()
        return session
    raise NotSent(f"Nothing was sent: the OpenTelemetry credential provider {name!r} is not installed.")


def _batches(spans: Iterable[genai.ExportedSpan]) -> Iterator[list[genai.ExportedSpan]]:
    batch: list[genai.ExportedSpan] = []
    size = 0
    for span in spans:
        batch.append(span)
        size += sum(len(value) for value in span.attributes.values() if isinstance(value, str))
        if len(batch) >= _BATCH_SPANS or size >= _BATCH_CHARS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _readable(span: genai.ExportedSpan, resource: Resource) -> ReadableSpan:
    def context(span_id: str) -> trace.SpanContext:
        sampled = trace.TraceFlags(trace.TraceFlags.SAMPLED)
        return trace.SpanContext(int(span.trace_id, 16), int(span_id, 16), is_remote=False, trace_flags=sampled)

    return ReadableSpan(
        span.name,
        context(span.id),
        context(span.parent_id) if span.parent_id else None,
        resource,
        span.attributes,
        kind=trace.SpanKind.CLIENT if span.is_client else trace.SpanKind.INTERNAL,
        status=trace.Status() if span.error is None else trace.Status(trace.StatusCode.ERROR, span.error),
        start_time=span.start_ns,
        end_time=span.end_ns,
        instrumentation_scope=InstrumentationScope(genai.AGENT),
    )
