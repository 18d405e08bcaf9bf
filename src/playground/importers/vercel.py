"""Spans that the Vercel AI SDK writes when its telemetry is on."""

from __future__ import annotations

from playground.analysis.recorded_text import as_value
from playground.importers import genai, messages, values
from playground.importers.found import TracedReply, TracedRequest, TracedRun
from playground.importers.tool_spans import run_of
from playground.importers.values import first, label
from playground.traffic.turns import Json


def recognises(attributes: Json) -> bool:
    return "ai.operationId" in attributes


def read(name: str, attributes: Json) -> TracedRequest | TracedRun | None:
    own = {key.removeprefix("ai."): value for key, value in attributes.items()}
    if "toolCall.name" in own:
        output = as_value(first(own, "toolCall.result", "toolCall.output"), scalars=True)
        given = first(own, "toolCall.args", "toolCall.input")
        return run_of(own["toolCall.name"], given, output, own.get("toolCall.id"))
    if not label(own["operationId"]).endswith((".doGenerate", ".doStream")):
        return None
    request = messages.request_of(own.get("prompt.messages"))
    request.tools = messages.definitions(own.get("prompt.tools"))
    request.model = values.model_name(own.get("model.id"), label(own.get("model.provider")).partition(".")[0])
    request.answer = answer = messages.answer_of(own.get("response.toolCalls")) or TracedReply()
    answer.text = label(first(own, "response.text", "response.object"))
    answer.reasoning = label(own.get("response.reasoning"))
    answer.finish_reason = label(own.get("response.finishReason")).replace("-", "_")
    genai.add_facts(answer, attributes)
    if answer.tokens:
        answer.tokens.cached = int(values.number(own.get("usage.cachedInputTokens")) or 0)
        answer.tokens.reasoning = int(values.number(own.get("usage.reasoningTokens")) or 0)
    return request
