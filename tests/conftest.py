import os
import re

import pytest
from scripted import ScriptedModel
from support import Person, write
from tiny_model import Hub

from playground.engine.engine import Engine
from playground.models.client import Models
from playground.models.local.servers import LocalModels
from playground.sessions.session import Session
from playground.settings import Settings
from playground.toolbox.toolbox import Toolbox

pytest_plugins = ["bench"]

os.environ["LITELLM_OFFLINE_MODE"] = "true"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Each test runs in an empty project, away from the developer's own keys and choices."""
    folder = tmp_path / "my projé"
    folder.mkdir()
    monkeypatch.chdir(folder)
    for name in list(os.environ):
        if re.fullmatch(r"PLAYGROUND_.*|.*_API_(KEY|BASE)|VIRTUAL_ENV|CONDA_.*|TOOLS_JSON_FILE|EDITOR|VISUAL", name):
            monkeypatch.delenv(name)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789abcdef")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return folder


@pytest.fixture
def model():
    server = ScriptedModel()
    yield server
    server.close()


@pytest.fixture(scope="session")
async def litellm_process(tmp_path_factory):
    """One real model process for the whole run, as LiteLLM takes seconds to import."""
    models = Models(Settings())
    yield models
    await models.close()


@pytest.fixture
async def start(model, litellm_process, monkeypatch):
    """Start an engine with a real worker, on the scripted model. `code` is written to tools/kit.py."""
    engines = []
    if "OLLAMA_API_BASE" not in os.environ:
        monkeypatch.setenv("OLLAMA_API_BASE", model.url)  # keeps the picker from the developer's own Ollama

    async def start(code=None, approver=None, saved=None, **options):
        if code is not None:
            write("tools/kit.py", code)
        settings = Settings(**{"model": "openai/scripted", "api_base": model.url} | options)
        toolbox, session = Toolbox(settings), Session(settings, saved)
        engines.append(engine := Engine(settings, toolbox, session, approver or Person(), litellm_process, True))
        await toolbox.load()
        return engine

    yield start
    for engine in engines:
        await engine.toolbox.close(grace=0)
        engine.session.close()


@pytest.fixture
def hub(monkeypatch, tmp_path):
    hub = Hub()
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    yield hub
    hub.close()


@pytest.fixture
async def local(hub, litellm_process, monkeypatch):
    """Local models with leave to download, as the shared model process's."""
    local = LocalModels(Settings(model="local", flags=frozenset(["model"]), local_threads=1, local_context=2048))
    monkeypatch.setattr(litellm_process, "local", local)
    yield local
    await local.close()
