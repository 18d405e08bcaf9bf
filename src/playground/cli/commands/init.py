"""Write example tools and a commented playground.toml here, or a skill for coding agents."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from playground.cli.streams import say, tell
from playground.files.text_files import write_whole
from playground.settings import SETTINGS_FILE, Settings

_PACKAGE = Path(__file__).parents[2]
_AGENT_FOLDERS = (".claude", ".agents")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--skill", action="store_true", help="write only the skill that teaches coding agents the loop")


def run(args: Namespace, settings: Settings) -> int:
    files = {Path("tools", each.name): each for each in sorted((_PACKAGE / "examples").iterdir()) if each.is_file()}
    files[SETTINGS_FILE] = _PACKAGE / "cli" / "starter.toml"
    if args.skill:
        files = {
            Path(each, "skills", "playground", "SKILL.md"): _PACKAGE / "cli" / "skill.md" for each in _AGENT_FOLDERS
        }
    for target, source in files.items():
        if target.exists() or target.is_symlink():
            say(f"kept   {target}")
        else:
            write_whole(target, source.read_text(encoding="utf-8"))
            say(f"wrote  {target}")
    tell("Now ask your coding agent to fix the call that failed." if args.skill else "Now run: playground")
    return 0
