"""Loading the Python tools into a worker, and keeping a spare one ready for the next load."""

from __future__ import annotations

import asyncio
import dataclasses
import hashlib
import time
from pathlib import Path

from playground.errors import UsageError
from playground.files import named_targets
from playground.ipc.child import STREAMS
from playground.ipc.definition import Problem, ToolSpec
from playground.ipc.messages import FilesImported, Loaded
from playground.sessions import known_keys
from playground.settings import ENV_FILE, Settings
from playground.text import short_path
from playground.toolbox import launch
from playground.toolbox.catalog import Catalog
from playground.toolbox.launch import WorkerChild
from playground.toolbox.loaded_files import LoadedFiles, stamp
from playground.toolbox.worker_process import CLEANUP_TIME, WorkerLost, WorkerProcess


class Loader:
    """`worker`, `catalog` and `files` are those of the latest load. With no worker, the catalog says why."""

    def __init__(self, settings: Settings, early: WorkerChild | None) -> None:
        self.worker: WorkerProcess | None = None
        self.catalog = Catalog()
        self.files = LoadedFiles()
        self.settings = settings
        self._early = early
        self._workers: list[WorkerProcess] = []
        self._spare: asyncio.Task[WorkerProcess | None] | None = None
        self._loaded: Loaded | None = None

    async def load(self) -> None:
        """Calls that are running finish in the old worker."""
        if self.worker:
            await self.worker.clean_up_if_idle()  # a port or a lock must be free before the factory runs again
        old, (self.worker, self.catalog) = self.worker, await self._load()
        if old:
            old.retire()

    async def _load(self) -> tuple[WorkerProcess | None, Catalog]:
        fatal: dict[str, Problem] = {}
        env_stamp, began = stamp(ENV_FILE), time.time() - 1  # file times lag the clock
        while True:
            try:
                worker = await self._start(list(fatal))
                loaded = await worker.wait_for("loaded", self.settings.import_timeout)
                break
            except UsageError as error:
                return self._give_up(str(error))
            except WorkerLost as lost:
                if lost.file is None or lost.file in fatal:
                    python = launch.find_interpreter(self.settings).path
                    return self._give_up(f"The worker ({python}) {lost}. {lost.stderr.strip()[-500:]}".strip())
                message = f"The process {lost} while this file was loading."
                fatal[lost.file] = Problem(short_path(lost.file), lost.line, message, lost.stderr)
        self._loaded = loaded
        known_keys.learn_env_files(Path(file).parent for file in loaded["stamps"])
        named = [
            *(named_targets.split(each)[0] for each in self.settings.targets),
            *(each.file for each in loaded["problems"]),
            *loaded["awaited"],
        ]
        missing = {str(Path(each).absolute()): None for each in named if not Path(each).exists()}
        stamps = {**missing, **_stamps(loaded), str(ENV_FILE.absolute()): env_stamp}
        self.files = LoadedFiles(stamps, loaded["folders"], began)
        worker.on_imported = self._note_imports
        salt = ENV_FILE.read_bytes() if ENV_FILE.is_file() else b""
        worker.cleans_up = loaded["cleans_up"]
        opened = [each.name for each in loaded["agents"]] if self.settings.agent else []
        specs = {
            agent: {each.name: _spec(each, salt) for each in loaded["tools"] if each.agent == agent}
            for agent in ("", *opened)
        }
        problems = [dataclasses.replace(each, file=short_path(each.file)) for each in loaded["problems"]]
        printed = "".join(worker.idle_output.text(stream) for stream in STREAMS)
        catalog = Catalog(
            specs.pop(""),
            [*fatal.values(), *problems],
            loaded["python"],
            printed,
            agents=loaded["agents"],
            of_agents=specs,
            warnings=loaded["warnings"],
        )
        return worker, catalog.as_agent(opened[0]) if opened else catalog

    def _give_up(self, message: str) -> tuple[None, Catalog]:
        watched = [*self.files.stamps, str(ENV_FILE.absolute())]
        self.files = LoadedFiles({file: stamp(file) for file in watched}, self.files.folders)
        return None, Catalog(problems=[Problem(", ".join(self.settings.targets), None, message)])

    def _note_imports(self, event: FilesImported) -> None:
        self.files.stamps = _stamps(event) | self.files.stamps

    async def _start(self, skip: list[str]) -> WorkerProcess:
        if self._early:
            child, self._early = self._early, None
            return self._adopt(child)
        task, self._spare = self._spare, None
        worker = await task if task else None
        if worker and (not worker.usable or str(ENV_FILE.absolute()) in self.files.edited()):
            worker.retire()
            worker = None
        worker = worker or self._adopt(launch.start_worker(self.settings))
        launch.request_load(worker.child, self.settings, skip)
        return worker

    def _adopt(self, child: WorkerChild) -> WorkerProcess:
        worker = WorkerProcess(child, self.settings.max_output_bytes)
        self._workers = [*(each for each in self._workers if each.child.alive), worker]
        return worker

    def keep_spare(self) -> None:
        if self.worker and self._loaded and self._spare is None:
            self._spare = asyncio.create_task(self._make_spare(self._loaded))

    async def spare_ready(self) -> None:
        if self._spare:
            await asyncio.shield(self._spare)

    async def _make_spare(self, loaded: Loaded) -> WorkerProcess | None:
        """A worker with the libraries already imported, if that is the same as importing them later."""
        try:
            spare = self._adopt(launch.start_worker(self.settings))
            spare.child.send({"op": "preload", "modules": loaded["libraries"]})
            ready = await spare.wait_for("preloaded", self.settings.import_timeout)
        except (WorkerLost, UsageError):
            return None
        # If the user's code sets variables, a library may read them on import.
        if ready["environment"] == loaded["environment"] and not ready["user_files"]:
            return spare
        spare.retire()
        return None

    async def close(self, grace: float) -> None:
        if self._spare:
            self._spare.cancel()
        if self._early:
            self._early.kill()
        await asyncio.gather(
            *(
                each.child.close(CLEANUP_TIME if each.cleans_up else grace if each is self.worker else 0)
                for each in self._workers
            )
        )


def _stamps(event: Loaded | FilesImported) -> dict[str, tuple[int, int] | None]:
    return {file: (modified, size) for file, (modified, size) in event["stamps"].items()}


def _spec(spec: ToolSpec, salt: bytes) -> ToolSpec:
    code = hashlib.sha256(spec.code.encode() + salt).hexdigest()[:12]
    return dataclasses.replace(spec, file=short_path(spec.file), code=code)
