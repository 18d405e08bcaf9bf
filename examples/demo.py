"""Debug a copy of agent.py on the starter model, with no API key: uv run --extra local examples/demo.py

It serves the model on loopback, points the OPENAI_ variables at it, and starts an ordinary `playground run`.
"""

import asyncio
import os
import shutil
import sys
import tempfile
from pathlib import Path

from playground.cli.download_bar import DownloadBar
from playground.models.failures import ModelFailed
from playground.models.local import starter
from playground.models.local.servers import LocalModels, obstacle
from playground.settings import load_settings


def agrees_to_download() -> bool:
    print(f"{starter.TITLE} is a download of {starter.SIZE}, or {starter.FALLBACK_SIZE} if it has to be converted.")
    return sys.stdin.isatty() and input("Download it? [y/N] ").strip().lower() in ("y", "yes")


async def debug_the_agent() -> int:
    models = LocalModels(load_settings({"model": starter.NAME}))
    models.on_download = DownloadBar()
    try:
        print(f"Starting {starter.TITLE}...", flush=True)
        async for _ in models.serve(starter.NAME):
            pass
        folder = tempfile.mkdtemp(prefix="playground-demo-")
        shutil.copy(Path(__file__).with_name("agent.py"), folder)
        with models.route(starter.NAME) as server:
            variables = {**os.environ, "OPENAI_BASE_URL": server["api_base"], "OPENAI_API_KEY": server["api_key"]}
            command = ["-m", "playground", "run", "--", sys.executable, "agent.py", starter.TITLE]
            app = await asyncio.create_subprocess_exec(sys.executable, *command, cwd=folder, env=variables)
            status = await app.wait()
    finally:
        await models.close()
    print(f"The agent and its session are in {folder}. To run a test that you saved: uv run pytest {folder}")
    return status


if __name__ == "__main__":
    if problem := obstacle(starter.NAME):
        sys.exit(problem)
    try:
        if not (starter.path().exists() or agrees_to_download()):
            sys.exit("Nothing was downloaded.")
        sys.exit(asyncio.run(debug_the_agent()))
    except ModelFailed as error:
        sys.exit(str(error))
    except (KeyboardInterrupt, EOFError):
        sys.exit(130)
