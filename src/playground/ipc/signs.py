"""Quick tests on raw JSON bytes, with which the hooks decide what the host must look at.

Inside a JSON string a quote is escaped, so none of these matches a model's or a user's text.
"""

import re

SIGN_OF_A_REQUEST = re.compile(rb'"(messages|contents|inputs?|tools|functions|toolConfig|prompt|previous_\w+_id)"\s*:')
SIGN_OF_TOOLS = re.compile(rb'"(tools|functions)"\s*:\s*\[?\s*\{')
SIGN_OF_A_CALL = re.compile(
    rb'"(tool_calls|toolCalls|function_?[cC]alls?|toolUse|toolCall)"\s*:\s*\[?\s*\{'
    rb'|"type"\s*:\s*"((\w+\.)?(custom_)?tool_use|function[._]call[\w.]*|(custom_)?tool[-_]call|mcp_approval_request'
    rb'|(computer|shell|local_shell|apply_patch)_call)"'
)

# What a replay must not send, beside the requests to a model.

SDK_AGENT = re.compile(r"openai|anthropic|genai|mistral|cohere|groq|litellm|ollama")
"""In a User-Agent header, in lower case."""
PROVIDERS_ADDRESS = re.compile(
    r"//(api\.(openai|anthropic|cohere|groq|deepseek|mistral|x)\.(com|ai)|generativelanguage\.googleapis\.com"
    r"|[^/]*\.openai\.azure\.com|bedrock-runtime\.[^/]*|[^/]*:11434)/|/(embeddings|moderations)$|[eE]mbedContents?$"
)
