"""List the tools and any load problems."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from playground.cli import options
from playground.cli.startup import load_catalog, tell_problems
from playground.cli.streams import say, say_json, tell
from playground.settings import Settings
from playground.text import one_line

if TYPE_CHECKING:
    from playground.ipc.definition import ToolSpec


def add_arguments(parser: ArgumentParser) -> None:
    options.tools_path(parser)
    options.tools(parser)
    options.json_output(parser)


def run(args: Namespace, settings: Settings) -> int:
    catalog = load_catalog(settings)
    if args.json:
        problems = [{"file": each.file, "line": each.line, "message": each.message} for each in catalog.problems]
        agents = [{"name": each.name, "kind": each.kind, "target": each.target} for each in catalog.agents]
        more = {name: value for name, value in (("agents", agents), ("warnings", catalog.warnings)) if value}
        say_json({"tools": [_record(spec) for spec in catalog.tools.values()], "problems": problems} | more)
        return 0
    for group, specs in catalog.groups().items():
        say(group)
        for spec in specs:
            required = spec.input_schema.get("required", [])
            names = [name + ("" if name in required else "?") for name in spec.input_schema.get("properties", {})]
            summary = one_line(spec.description.lstrip().partition("\n")[0], 80)
            say(f"  {spec.name}({', '.join(names)})  {summary}".rstrip())
            for note in spec.notes:
                say(f"    ! {note}")
    if not catalog.tools:
        tell(f"No tools were found in {', '.join(settings.targets)}.")
    tell_problems(catalog)
    return 0


def _record(spec: ToolSpec) -> dict[str, object]:
    return spec.as_anthropic() | {
        "kind": spec.kind,
        "source": spec.source,
        "category": spec.group,
        "prompt_context": spec.prompt_context,
        "requires_approval": spec.requires_approval,
        "notes": spec.notes,
    }
