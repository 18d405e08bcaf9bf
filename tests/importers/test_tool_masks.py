"""What a tool declares to be secret is masked in an imported trace."""

import json
from pathlib import Path

import pytest
from support import playground, write

pytestmark = pytest.mark.slow

TOOLS = """
    from pydantic import SecretStr
    from playground import tool

    @tool(trace_mask=["pin"])
    def by_name(door: str, pin: str): ...
    @tool
    def by_type(door: str, pin: SecretStr): ...
    @tool(trace=False)
    def untraced(door: str, pin: str): ...
"""


def write_trace(*tools):
    messages = [{"role": "user", "content": "Open it"}]
    for tool in tools:
        function = {"name": tool, "arguments": json.dumps({"door": "north", "pin": f"lilac-{tool}"})}
        messages.append({"role": "assistant", "tool_calls": [{"id": tool, "type": "function", "function": function}]})
        messages.append({"role": "tool", "tool_call_id": tool, "content": f"lilac-{tool} fits"})
    write("log.json", json.dumps(messages))


def stored():
    return "".join(path.read_text() for path in Path("sessions").glob("*.jsonl"))


@pytest.mark.parametrize(
    ("folder", "command"),
    [("tools", ["import"]), ("kit", ["import", "--tools", "kit"]), ("tools", ["show"])],
)
def test_the_tools_marks_hold_however_a_trace_is_imported(folder, command):
    write(f"{folder}/doors.py", TOOLS)
    write_trace("by_name", "by_type", "untraced")
    assert playground(*command, "log.json").returncode == 0
    assert "north" in stored()
    assert "lilac" not in stored()


def test_a_call_of_a_tool_that_may_have_failed_to_load_is_not_saved():
    write("tools/doors.py", TOOLS + "    raise ImportError('no lock')")
    write_trace("by_name")
    done = playground("import", "log.json")
    assert done.returncode != 0
    assert "What by_name masks is not known" in done.stderr
    assert stored() == ""


def test_a_broken_file_does_not_stop_the_import_of_tools_that_loaded():
    write("tools/doors.py", TOOLS)
    write("tools/broken.py", "raise ImportError")
    write_trace("by_name")
    assert playground("import", "log.json").returncode == 0
    assert "north" in stored()
