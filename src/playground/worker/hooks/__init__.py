"""What `playground run` puts inside the user's program. A library is patched when the program imports it."""

from __future__ import annotations

import builtins
import functools
import os

from playground.ipc.program_names import FED
from playground.worker.execution import environment_keys
from playground.worker.hooks import link, patches, tracebacks

_PATCHES = {
    "httpx": "model_traffic:patch_httpx",
    "httpx2": "model_traffic:patch_httpx",
    "google.genai._api_client": "model_traffic:keep_gemini_on_httpx",
    "http.client": "model_traffic:notice_http_client",
    "aiohttp.client": "model_traffic:notice_aiohttp",
    "asyncio.base_events": "deadlines:patch_asyncio",
    "concurrent.futures._base": "deadlines:patch_futures",
}


def install() -> None:
    link.say_hello()
    patches.on_import(_PATCHES)
    environment_keys.report_keys(lambda keys: link.tell({"event": "keys", "keys": keys}))
    tracebacks.hide_our_frames()
    if not os.environ.get(FED):
        real_input = builtins.input

        @functools.wraps(real_input)
        def recorded_input(prompt: object = "", /) -> str:
            text = real_input(prompt)
            link.tell({"event": "typed", "text": text})
            return text

        builtins.input = recorded_input
