"""What real clients need in the lines that `serve --config` prints."""

import tomllib

from playground.serve import client_configs


def test_codex_waits_for_a_server_that_it_starts_but_does_not_depend_on_one_over_http():
    def entry(text):
        return tomllib.loads(text)["mcp_servers"]["playground"]

    assert entry(client_configs.for_command("codex", ["python", "serve"], 360))["required"] is True
    assert "required" not in entry(client_configs.for_address("codex", "http://127.0.0.1:8765/mcp", 360))


def test_codex_leaves_approval_to_the_playground():
    lines = client_configs.for_command("codex", ["python", "serve"], 360)
    assert tomllib.loads(lines)["mcp_servers"]["playground"]["default_tools_approval_mode"] == "approve"
