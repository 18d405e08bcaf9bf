"""The worker's main loop, with a server in place of files."""

from __future__ import annotations

import logging
from concurrent.futures import ThreadPoolExecutor

from playground.authoring.values import to_json
from playground.ipc.messages import Listed, WorkerRequest
from playground.worker.discovery import load_report
from playground.worker.execution import tool_loop
from playground.worker.execution.call_execution import Execution
from playground.worker.mcp_client.bindings import RemoteBinding
from playground.worker.mcp_client.mcp_resources import Library
from playground.worker.mcp_client.remote import Remote
from playground.worker.mcp_client.transports import Transport
from playground.worker.server import WorkerServer, serve


class McpWorker(WorkerServer):
    """Lists the server's tools, and again whenever they have changed."""

    def _perform(self, request: WorkerRequest) -> None:
        if request["op"] != "connect":
            super()._perform(request)
            return
        for chatty in "httpx2", "httpcore", "mcp":
            logging.getLogger(chatty).setLevel(logging.WARNING)
        self._patience = request["import_timeout"]
        self._lister = ThreadPoolExecutor(1)
        self._remote = Remote(Transport(request, self._send), lambda: self._lister.submit(self._list))
        self._tools[""] = Library(self._remote)
        self._listed: Listed | None = None
        self._lister.submit(self._list).result()

    def _report(self, execution: Execution) -> None:
        """After any listing that the call set off, so that the model's next request has the new tools."""
        self._lister.submit(super()._report, execution)

    def _list(self) -> None:
        try:
            offer = tool_loop.wait_for(self._remote.offer(self._patience))
            bindings = [RemoteBinding(tool, offer.instructions, self._remote) for tool in offer.tools if tool.name]
        except Exception as error:
            if self._listed is None:
                failure = f"{self._remote.explain(error)} {self._remote.wiretap.stray}".strip()
                self._send({"event": "listed", "tools": [], "failure": to_json(failure)})
            return
        # A tool that is gone stays, for a call that was already on its way here.
        self._tools |= {binding.name: binding for binding in bindings}
        listed: Listed = {
            "event": "listed",
            "tools": [load_report.definition(binding, offer.name) for binding in bindings],
            "refused": to_json(offer.refused),
            "stray": to_json(self._remote.wiretap.stray),
            "has_library": offer.has_library,
        }
        if listed != self._listed:
            self._listed = listed
            self._send(listed)


if __name__ == "__main__":
    serve(McpWorker)
