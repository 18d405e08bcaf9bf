"""A program that is a web server: the request that led to a model is recorded, and sent again in a replay."""

import asyncio

import httpx2
import pytest
from support import until
from support.programs import Watched, program, watched

from playground.program.tape import Tape
from playground.program.verdict import verdict
from playground.sessions import store

pytestmark = pytest.mark.slow

ANSWER = """
    from agent_loop import loop
    def answer(body, authorization):
        if authorization != "Bearer letmein-0123456789":
            return 401, b"no"
        loop(lambda name, given: "found", "look", prompt=body.decode(), history=(history := []))
        return 200, json.dumps({"said": history[-1]["content"] + "%s"}).encode()
"""
SERVERS = {
    "asgi": """
    import json, uvicorn
    from starlette.applications import Starlette
    from starlette.concurrency import run_in_threadpool
    from starlette.responses import Response
    from starlette.routing import Route
    async def chat(request):
        status, body = await run_in_threadpool(answer, await request.body(), request.headers.get("authorization"))
        return Response(body, status)
    uvicorn.run(Starlette(routes=[Route("/chat", chat, methods=["POST"])]), port=0)
""",
    "wsgi": """
    import json
    from wsgiref.simple_server import make_server
    def app(environ, start):
        given = environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"]))
        status, body = answer(given, environ.get("HTTP_AUTHORIZATION"))
        start(f"{status} Whatever", [])
        yield body
    make_server("127.0.0.1", 0, app).serve_forever()
""",
    "chunked": """
    import io, json
    from wsgiref.simple_server import ServerHandler, make_server
    def read_chunks(handler):  # as Gunicorn does, and wsgiref does not
        setup(handler)
        if not handler.environ["CONTENT_LENGTH"]:
            chunks = iter(lambda: handler.stdin.read(int(handler.stdin.readline(), 16) + 2)[:-2], b"")
            handler.environ |= {"wsgi.input": io.BytesIO(b"".join(chunks)), "wsgi.input_terminated": True}
    setup, ServerHandler.setup_environ = ServerHandler.setup_environ, read_chunks
    def app(environ, start):
        status, body = answer(environ["wsgi.input"].read(), environ.get("HTTP_AUTHORIZATION"))
        start(f"{status} Whatever", [])
        return [body]
    make_server("127.0.0.1", 0, app).serve_forever()
""",
}


@pytest.mark.parametrize("kind", SERVERS)
async def test_a_request_is_recorded_without_credentials_and_sent_again(providers, kind, monkeypatch):
    async def in_chunks(data):
        yield data

    as_sent = in_chunks if kind == "chunked" else bytes
    providers.script += [[["look", {"n": 1}]], "Found it."]
    command = program(ANSWER % "" + SERVERS[kind])
    run = Watched(command, approve="all")
    await until(lambda: run.program.inbound.ports)
    url = f"http://127.0.0.1:{next(iter(run.program.inbound.ports))}/chat"
    await asyncio.sleep(0.2)
    async with httpx2.AsyncClient(trust_env=False, transport=httpx2.AsyncHTTPTransport(retries=5)) as client:
        await client.post(url, content=as_sent(b"unheard"))
        headers = {"Authorization": "Bearer letmein-0123456789"}
        response = await client.post(url, content=as_sent(b"Look"), headers=headers)
    assert response.json() == {"said": "Found it."}
    await until(lambda: any(note.kind == "response" for note in run.notes))
    await run.program.end()
    await run.ended()
    (inbound,) = [note for note in run.notes if note.kind == "inbound"]
    assert inbound.text == "POST /chat Look"
    assert {step.parent for step in run.timeline.steps.values()} == {inbound.id}
    assert "letmein" not in run.session.path.read_text()

    async def replayed():
        again = await watched(command, tape=Tape(store.read(run.session.path).timeline), approve="all")
        return "\n".join(verdict(again.program))

    assert "Set PLAYGROUND_SECRET_AUTHORIZATION" in await replayed()
    monkeypatch.setenv("PLAYGROUND_SECRET_AUTHORIZATION", "Bearer letmein-0123456789")
    assert await replayed() == ""
    program(ANSWER % " Bye." + SERVERS[kind])
    assert "The response to POST /chat differs" in await replayed()
    assert len(providers.requests) == 2
