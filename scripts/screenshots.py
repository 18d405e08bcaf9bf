"""Take the README's pictures: the real app on examples/agent.py, driven by its keys.

uv run python scripts/screenshots.py

The model's replies are scripted.
"""

import asyncio
import contextlib
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
sys.path.append(str(REPOSITORY / "tests"))


async def save(user, name):
    await user.pilot.pause(1)
    picture = user.app.export_screenshot(title="playground run -- python agent.py")
    picture = picture.replace("<svg ", '<svg xml:space="preserve" ', 1)
    picture = picture.replace(str(Path.cwd()), "/home/me/teashop")  # in place of the temporary folder
    # Without the web font's address, the picture makes no request.
    (REPOSITORY / "docs/images" / f"{name}.svg").write_text(re.sub(r"@font-face\s*\{.*?\}", "", picture, flags=re.S))


async def tour(user, agent):
    from support import until

    await user.pilot.resize_terminal(132, 30)
    await user.sees("We sell")
    await user.says("What do 12 mugs cost?")
    await until(lambda: user.main.approvals.ready)
    await save(user, "run-approve")

    await user.decides("y")
    await user.sees("TypeError")
    await user.pilot.pause(3)  # the program ends
    user.main.select(user.calls[0])
    await user.press("escape")
    await save(user, "run-failure")

    agent.write_text(agent.read_text().replace("* PERCENT_OFF", "* int(PERCENT_OFF)"))
    await user.press("r")
    await user.sees("Twelve mugs")
    await user.press("t")
    await user.sees("Saved the run")
    await save(user, "run-fixed")


async def main():
    import support
    from support.driving import running
    from support.providers import Providers

    support.PATIENCE = 60
    server = Providers()
    server.script += [[["quote", {"product": "mug", "quantity": 12}]], "Twelve mugs cost 86.40 euros."]
    os.environ |= {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": "none"}
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        agent = Path(shutil.copy(REPOSITORY / "examples/agent.py", "."))
        async with running(["python", agent.name, "scripted"]) as user:
            await tour(user, agent)


if __name__ == "__main__":
    asyncio.run(main())
