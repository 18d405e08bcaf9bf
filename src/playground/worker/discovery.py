"""Importing the tool files and deciding which of their values are tools."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from playground import posix
from playground.authoring.signature import innermost
from playground.authoring.tools import Tool
from playground.worker import failures, importer
from playground.worker.adapters import active_adapters
from playground.worker.adapters.native import NativeBinding
from playground.worker.binding import Adapter, Binding, Container, Unusable
from playground.worker.scanning import Scan, scan


@dataclass
class Found:
    """A tool and the scanned file that it was found in."""

    binding: Binding
    file: str
    group: str


@dataclass
class Discovery:
    """One load of the tools.

    Args:
        import_timeout: Seconds that importing one file may take.
        skip: Files that ended an earlier worker. The host reports those.
        announce: Told of each file before its code runs, so that the host can blame the right one.
    """

    import_timeout: float
    skip: list[str]
    announce: Callable[[str], None]
    tools: dict[str, Found] = field(default_factory=dict)
    problems: list[dict[str, Any]] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)
    scanned_files: list[str] = field(default_factory=list)
    _modules: dict[str, tuple[ModuleType, str]] = field(default_factory=dict)
    _declaring: set[str] = field(default_factory=set)

    def load(self, targets: list[str]) -> None:
        for target in targets:
            try:
                scanned = scan(target)
            except Exception as error:
                self.problems.append(failures.problem(error, target))
            else:
                self._import(scanned)
        adapters = active_adapters()
        for file in self._modules:
            self._guarded(file, lambda file=file: self._add_declared(file, adapters))  # type: ignore[misc]
        helpers = {each for file in self._declaring for each in importer.imported_files(file)}
        for file in self._modules:
            if file not in self._declaring and file not in helpers:
                self._guarded(file, lambda file=file: self._add_plain(file))  # type: ignore[misc]
        order = {file: number for number, file in enumerate(self._modules)}
        self.tools = dict(sorted(self.tools.items(), key=lambda item: order.get(item[1].file, len(order))))

    def _import(self, scanned: Scan) -> None:
        self.folders += scanned.folders
        package = importer.add_tool_root(scanned.root)
        for path in scanned.files:
            file = str(path.resolve())
            self.scanned_files.append(file)

            def load(path: Path = path, file: str = file) -> None:
                group = path.relative_to(scanned.root).with_suffix("").as_posix()
                self._modules[file] = importer.import_file(path, scanned.root, package), group

            if file in self.skip:
                importer.read_source(file)
            elif file not in self._modules:
                self._guarded(file, load)

    def _guarded(self, file: str, work: Callable[[], None]) -> None:
        """Run user code within the import time limit. Whatever ends it is a problem of that file."""

        def ring() -> None:
            raise failures.Stopped(f"Still importing after {self.import_timeout:g} s (the import_timeout setting).")

        self.announce(file)
        try:
            with posix.alarm(self.import_timeout, ring):
                work()
        except BaseException as error:
            self.problems.append(failures.problem(error, file))

    def _values(self, file: str) -> Iterator[tuple[str, Any]]:
        return iter(list(vars(self._modules[file][0]).items()))

    def _add_declared(self, file: str, adapters: list[Adapter]) -> None:
        imported = importer.imported_names(file)
        for name, value in self._values(file):
            if name.startswith("__"):
                continue
            for adapter in adapters:
                found: Binding | Container | Unusable | None
                try:
                    found = adapter.find(value)
                except Exception as error:
                    found = Unusable(value, error)
                if isinstance(found, Container):
                    self._declaring.add(file)
                    for member in found.tools:
                        self._add(member, file)
                elif found is not None and not name.startswith("_") and self._belongs(found, name, file, imported):
                    self._declaring.add(file)
                    self._add(found, file)
                if found is not None:
                    break

    def _belongs(self, found: Binding | Unusable, name: str, file: str, imported: set[str]) -> bool:
        """Whether the file declares this tool, and does not merely import it."""
        home, _ = location(found.function)
        if home == file or (isinstance(found, Binding) and found.listed_when_imported):
            return True
        return name not in imported and "*" not in imported

    def _add_plain(self, file: str) -> None:
        seen = set()
        for name, value in self._values(file):
            if name.startswith("_") or not _is_function(value) or id(value) in seen:
                continue
            # A decorator without `functools.wraps` hides where its function was written.
            if location(value)[0] != file and name not in importer.sources[file].functions:
                continue
            seen.add(id(value))
            try:
                self._add(NativeBinding(Tool(value, name=name), kind="function"), file)
            except Exception as error:
                self._add(Unusable(value, error), file)

    def _add(self, item: Binding | Unusable, file: str) -> None:
        home, line = location(item.function)
        if home in self._modules:
            if file in self._declaring:
                self._declaring.add(home)
            file = home
        line = line if home == file else None
        if isinstance(item, Unusable):
            self._report(failures.problem(item.error, file, line))
        elif (earlier := self.tools.get(item.name)) is None:
            self.tools[item.name] = Found(item, file, self._modules[file][1])
        elif _identity(earlier.binding) is _identity(item):
            earlier.binding.category = earlier.binding.category or item.category
        else:
            first = f"{Path(earlier.file).name}:{location(earlier.binding.function)[1]}"
            message = f"The name {item.name!r} is already used by the tool at {first}. Rename one of them."
            self._report({"file": file, "line": line, "message": message})

    def _report(self, problem: dict[str, Any]) -> None:
        key = ("file", "line", "message")
        if not any(all(problem[part] == other[part] for part in key) for other in self.problems):
            self.problems.append(problem)


def _identity(binding: Binding) -> object:
    return binding.function if binding.identity is None else binding.identity


def _is_function(value: object) -> bool:
    """True also under decorators such as `lru_cache`. Asks no attribute of a value, which may be a lazy proxy."""
    if inspect.isfunction(value):
        return True
    return (
        not issubclass(type(value), type)
        and inspect.getattr_static(value, "__wrapped__", None) is not None
        and callable(value)
    )


def location(function: Any) -> tuple[str | None, int | None]:
    """The file and first line of a function or class."""
    try:
        inner = innermost(getattr(function, "func", function) if isinstance(function, Tool) else function)
        if inspect.isclass(inner):
            return inspect.getsourcefile(inner), inspect.getsourcelines(inner)[1]
        return inner.__code__.co_filename, inner.__code__.co_firstlineno
    except Exception:
        return None, None
