"""Checks a directory of tools against its expected.json, through the real command line."""

import json
import shutil

from playground.text import same_json
from support import playground, strict, write


def check_case(case, *options):
    expected = json.loads((case / "expected.json").read_bytes())
    write("playground.toml", "import_timeout = 120")  # a framework's first import compiles it
    shutil.copytree(case, "tools", ignore=shutil.ignore_patterns("expected.json"))

    listing = strict(playground("list", "--json", *options).stdout)
    tools = {tool["name"]: tool for tool in listing["tools"]}
    assert set(tools) == set(expected["tools"]), listing["problems"]
    for name, wanted in expected["tools"].items():
        schema = tools[name]["input_schema"]
        for key in {"properties", "required"} & set(wanted):
            assert set(schema.get(key, [])) == set(wanted[key]), name
        assert wanted.get("description_has", "") in tools[name]["description"]
        for parameter, text in wanted.get("property_descriptions", {}).items():
            assert text in schema["properties"][parameter]["description"]
    troubled = {problem["file"].rpartition("/")[2] for problem in listing["problems"]}
    assert troubled == set(expected.get("problems_have", []))

    batch = "\n".join(json.dumps({"tool": each["tool"], "arguments": each["arguments"]}) for each in expected["calls"])
    lines = playground("call", "--batch", "-", *options, stdin=batch).stdout.split("\n")[:-1]
    for wanted, record in zip(expected["calls"], map(strict, lines), strict=True):
        assert record["status"] == wanted["status"], record
        assert "result" not in wanted or same_json(record["result"], wanted["result"]), record  # 1 is not 1.0, nor true
        assert wanted.get("error_has", "") in (record["error"] or {}).get("message", ""), record
        assert wanted.get("stdout_has", "") in record["stdout"], record
