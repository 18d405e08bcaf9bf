"""Real environments for the tools to run in, built with uv and kept between runs."""

import fcntl
import functools
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs

from support import REPOSITORY, cannot_run

CASES = REPOSITORY / "tests/cases/frameworks"
_CACHE = platformdirs.user_cache_path("tool-playground-tests")
_OWN_VERSION = "{}.{}".format(*sys.version_info)

# No framework may report home or look for updates.
QUIET = {
    "LANGFUSE_TRACING_ENABLED": "false",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LITELLM_OFFLINE_MODE": "true",
    "AGNO_TELEMETRY": "false",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_TRACKING": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "ANONYMIZED_TELEMETRY": "false",
    "DO_NOT_TRACK": "1",
}


# These hold `openai` below the version that those in `frameworks()` need.
_MORE = {
    "adk": ["google-adk==2.17.1", "google-genai==3.12.0"],
    "agno": ["agno==3.1.10"],
    "anthropic": ["anthropic==2.25.0"],
    "crewai": ["crewai==1.15.44"],
    "llama_index": ["llama-index-core==0.14.26", "llama-index-llms-openai-like==0.8.1"],
    "strands": ["strands-agents[openai]==1.70.0"],
}
_CLIENTS = ["langchain==1.7.1", "langchain-openai==1.8.11", "litellm==1.114.2", "ollama==0.6.5", "openai==2.54.0"]


def frameworks():
    """Every framework but Chainless, whose pins admit none of the others, and those in `more_frameworks`."""
    files = [file for file in CASES.glob("*/requirements.txt") if file.parent.name not in ("chainless", *_MORE)]
    return environment(*_pins(*files), "langchain==1.7.1")


def more_frameworks():
    """ADK, Agno, CrewAI, LlamaIndex, Strands and LangChain, with LiteLLM and each provider's own client."""
    return environment(*(pin for pins in _MORE.values() for pin in pins), *_CLIENTS)


def sdks():
    """Each provider's own client, and the HTTP libraries that programs call a model with."""
    clients = "openai==3.76.1", "anthropic==2.25.0", "google-genai==3.12.0", "ollama==0.6.5", "cohere==7.4.0"
    return environment(*clients, "mistralai==3.14.0", "boto3", "requests", "aiohttp", "websockets", "websocket-client")


def chainless():
    return environment(*_pins(CASES / "chainless/requirements.txt"))


def for_framework(name):
    if name == "chainless":
        return chainless()
    return frameworks() if name != "langchain" and (name == "mcp_sdk" or (CASES / name).is_dir()) else more_frameworks()


def _pins(*files):
    return sorted(line for file in files for line in file.read_text().splitlines() if line and line[0] != "#")


def uv(*words):
    program = os.environ.get("UV") or shutil.which("uv")
    if program is None:
        cannot_run("uv is needed to build the environments that the tools run in")
    _CACHE.mkdir(parents=True, exist_ok=True)
    # Away from the project, whose uv settings are not a user's.
    done = subprocess.run([program, *map(str, words)], cwd=_CACHE, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@functools.cache
def environment(*requirements, python=_OWN_VERSION):
    """The interpreter of an environment that holds these packages, and what they need, and nothing else."""
    folder = _CACHE / hashlib.sha256(repr((python, requirements)).encode()).hexdigest()[:12]
    interpreter, ready = folder / "bin/python", folder / "ready"
    _CACHE.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # other test processes want the same one
        if not (ready.exists() and interpreter.exists()):
            uv("venv", "--clear", "--python", _base_interpreter(python), folder)
            if requirements:
                # Most of these files are never imported, so each is compiled only if it is.
                uv("pip", "install", "--python", interpreter, "--exclude-newer", "2026-12-26", *requirements)
            ready.touch()
    return str(interpreter)


def _base_interpreter(version):
    """One that pyenv has, which uv does not see unless it is the active one. Otherwise uv finds or fetches it.

    The system's comes first. It is an optimized build, and imports a framework in a sixth less time than pyenv's.
    """
    system = shutil.which(f"python{version}", path="/usr/bin")
    if system and subprocess.run([system, "-c", "import ctypes, sqlite3, ssl"], capture_output=True).returncode == 0:
        return system
    if version == _OWN_VERSION:
        return sys.executable
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    return next(iter(sorted(pyenv.glob(f"versions/{version}.*/bin/python"))), version)
