"""The providers' formats, one file each. The shape of the JSON tells the format, and the address is a hint."""

from __future__ import annotations

import re
from typing import Any

from playground.traffic.formats.anthropic_messages import AnthropicMessages
from playground.traffic.formats.base import Format
from playground.traffic.formats.bedrock_converse import BedrockConverse
from playground.traffic.formats.cohere_chat import CohereChat
from playground.traffic.formats.gemini_contents import GeminiContents
from playground.traffic.formats.gemini_interactions import GeminiInteractions
from playground.traffic.formats.mistral_conversations import MistralConversations
from playground.traffic.formats.ollama_chat import OllamaChat
from playground.traffic.formats.openai_chat import OpenAIChat
from playground.traffic.formats.openai_responses import OpenAIResponses
from playground.traffic.turns import Json

FORMATS: list[Format] = [
    GEMINI := GeminiContents(),
    INTERACTIONS := GeminiInteractions(),
    MISTRAL := MistralConversations(),
    RESPONSES := OpenAIResponses(),
    BEDROCK := BedrockConverse(),
    ANTHROPIC := AnthropicMessages(),
    OLLAMA := OllamaChat(),
    COHERE := CohereChat(),
    CHAT := OpenAIChat(),
]
"""In the order in which they are tried. Chat Completions has the least to tell it by, so it comes last."""

_NO_REPLY = re.compile(r"(count[_-]?tokens|input_tokens|/compact|/tokenize|/cachedContents)$", re.IGNORECASE)


def asks_for_no_reply(url: str) -> bool:
    """Whether the address takes a conversation only to count, cache or shorten it."""
    return bool(_NO_REPLY.search(url))


def of_request(url: str, body: Json) -> Format | None:
    return next((each for each in FORMATS if each.is_request(url, body)), None)


def of_reply(data: Any) -> Format | None:
    """From a whole reply, or from the first event of a stream."""
    return next((each for each in FORMATS if each.is_reply(data)), None) if isinstance(data, dict) else None


def of_item(item: Json) -> Format | None:
    """From one item of a conversation."""
    return next((each for each in FORMATS if each.is_item(item)), None)
