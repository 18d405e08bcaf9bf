"""The real app, with a heartbeat that writes down each time that the event loop is held up."""

import asyncio
import contextlib
import sys
import time
from pathlib import Path

from playground.cli import main
from playground.tui.commands.registry import at_startup

BEAT = 0.005


@at_startup
async def heartbeat(app: object) -> None:
    with Path("stalls").open("w", buffering=1) as file, contextlib.suppress(asyncio.CancelledError):
        while True:
            start = time.time()
            await asyncio.sleep(BEAT)
            if (late := time.time() - start - BEAT) > 0.002:
                print(start, late * 1000, file=file)


sys.exit(main())
