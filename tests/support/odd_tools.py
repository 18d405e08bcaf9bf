"""Definitions that Claude Code or Codex changes. `scripts/clients.py` gives them to the real programs."""

from playground.ipc.definition import ToolSpec

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def shaped(**properties):
    return {"type": "object", "properties": properties}


def tool(name, description="Does it.", root=None, **properties):
    return ToolSpec(name, description, shaped(**properties) | (root or {}))


WIDE = shaped(**{f"field_number_{n}": TEXT for n in range(200)})
TREE = {"$ref": "#/$defs/Tree"}
FRAME = {"$ref": "#/$defs/Frame"}
_TOOLS = [
    tool("plain", a=TEXT),
    *map(tool, ["größe", "a.b", "a_b", "with-dash", "p" * 111, "q" * 112]),
    tool("umlaut", höhe=TEXT),
    tool("long", "x" * 4097),
    tool("emoji", "😀" * 2049),
    tool("area", "In m²\u200b.", unit=TEXT | {"enum": ["m²"]}),
    tool("bounded", a=NUMBER | {"minimum": 1, "default": 2, "title": "A"}),
    tool("explained", a=NUMBER | {"minimum": 1, "default": 20, "description": "From 1. The default is 20."}),
    tool("untyped", a={"description": "Anything."}, b=True, c={"const": 3}, d={"type": "array"}),
    tool("pair", a={"type": "array", "prefixItems": [NUMBER, TEXT], "minItems": 2}),
    tool("old_pair", a={"type": "array", "items": [NUMBER, TEXT]}),
    tool("framed", root={"$defs": {"Frame": shaped(wood=TEXT)}}, a=FRAME, b={"anyOf": [FRAME, {"type": "null"}]}),
    tool("tree", root={"$defs": {"Tree": shaped(left=TREE), "Unused": TEXT}}, a=TREE),
    tool("either", root={"oneOf": [shaped(a=TEXT) | {"required": ["a"]}, shaped(b=TEXT)]}),
    tool("both", root={"allOf": [shaped(a=TEXT) | {"required": ["a"]}, shaped(b=TEXT)]}),
    tool("just_fits", a=TEXT | {"description": "x" * 4929}),
    tool("too_large", a=TEXT | {"description": "x" * 4930}),
    tool("large_definition", root={"$defs": {"Frame": WIDE}}, a=shaped(b=FRAME)),
    tool("deep", a=shaped(b=shaped(c=WIDE, d=TEXT))),
    tool("deep_union", a={"anyOf": [shaped(b=WIDE), TEXT]}, c={"type": "array", "items": shaped(d=WIDE)}),
    tool("large_union", a={"anyOf": [WIDE, TEXT]}),
]
ODD_TOOLS = {each.name: each for each in _TOOLS}
