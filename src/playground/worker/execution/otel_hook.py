"""Noticing that the user's code imports OpenTelemetry. Until it does, nothing of it is loaded."""

from __future__ import annotations

from types import ModuleType

from playground.worker.patching import after_import

# Each module with its class of tracer. The API's no-op one serves wherever no provider is set.
_TRACERS = {"opentelemetry.trace": "NoOpTracer", "opentelemetry.sdk.trace": "Tracer"}


def install() -> None:
    after_import(dict.fromkeys(_TRACERS, _listen))


def _listen(module: ModuleType) -> None:
    if tracer := getattr(module, _TRACERS.get(module.__name__, ""), None):
        from playground.worker.execution import otel_spans

        otel_spans.listen_to(tracer)
