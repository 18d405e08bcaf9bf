import gc
import os
import sys

import pytest
from support import DEVELOPERS_OWN, REPOSITORY, Person, write
from support.scripted import ScriptedModel
from support.tiny_model import Hub

from playground.engine.engine import open_engine
from playground.masking.secrets import Secrets
from playground.models.client import Models
from playground.models.local.servers import LocalModels
from playground.sessions import known_keys
from playground.settings import Settings

pytest_plugins = ["support.bench", "support.programs", "support.warm"]

os.environ["LITELLM_OFFLINE_MODE"] = "true"
os.environ["PYTHONPATH"] = str(REPOSITORY / "tests/support/site")
os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"  # looking for them reads every package's metadata
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of hundreds of processes would compile the source anew
sys.dont_write_bytecode = False


def pytest_xdist_auto_num_workers():
    """A test spends a third of its time waiting, so two more processes keep the cores busy."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(os.environ.get("PYTEST_XDIST_AUTO_NUM_WORKERS", cores + 2))


def pytest_collection_finish():
    """A fifth of the app's tests went to the cycle collector, walking what had been imported."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Each test runs in an empty project, away from the developer's own keys and choices."""
    folder = tmp_path / "my projé"
    folder.mkdir()
    monkeypatch.chdir(folder)
    for name in list(filter(DEVELOPERS_OWN.fullmatch, os.environ)):
        monkeypatch.delenv(name)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789abcdef")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return folder


@pytest.fixture(autouse=True)
def no_known_keys(monkeypatch):
    """A key that an earlier test taught this process would hide a failure to find it, and slow all masking."""
    monkeypatch.setattr(known_keys, "known", Secrets())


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
        engine = open_engine(
            settings, saved=saved, approver=approver or Person(), models=litellm_process, can_debug=True
        )
        engines.append(engine)
        await engine.toolbox.load()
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
