"""Importing the tool files and deciding which of their values are tools."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any

from playground.files import named_targets
from playground.ipc import posix
from playground.ipc.definition import AgentSpec, Problem, tool_key
from playground.text import short_path
from playground.worker import failures, importer
from playground.worker.adapters import too_old, wanted_adapters
from playground.worker.adapters.plain import plain_tool
from playground.worker.binding import Binding, Blueprint, Container, Unusable, is_a
from playground.worker.discovery import factories, unsupported
from playground.worker.discovery.declared import Declared, Search, is_special, is_users_class
from playground.worker.discovery.origins import belongs, imported_names, is_function, is_same, location
from playground.worker.discovery.targets import Scan, files_defining, scan, scan_folder
from playground.worker.discovery.tool_objects import ToolObjects

if TYPE_CHECKING:
    from playground.worker.discovery.definitions_files import Definition


@dataclass
class Found:
    """A tool and the scanned file that it was found in."""

    binding: Binding
    file: str
    group: str
    line: int | None = None
    """Where it is defined, if it has no function."""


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
    problems: list[Problem] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)
    scanned_files: list[str] = field(default_factory=list)
    agents: list[AgentSpec] = field(default_factory=list)
    """Those that the files hold or, if one was opened, that one and those that it leads to."""
    search: Search = field(default_factory=lambda: Search([]))
    _modules: dict[str, tuple[ModuleType, str]] = field(default_factory=dict)
    _declaring: set[str] = field(default_factory=set)

    def load(self, targets: list[str]) -> None:
        # Each definitions file, and whether it was named by itself and not found in a tool directory.
        files: dict[str, bool] = {}
        for target in targets:
            if named_targets.split(target)[1]:
                continue
            try:
                scanned = scan(target)
            except Exception as error:
                self.problems.append(failures.problem(error, target))
            else:
                files |= {str(path.resolve()): not scanned.folders for path in scanned.definitions}
                if scanned.files or scanned.folders:
                    self._import(scanned)
        if named := os.environ.get("TOOLS_JSON_FILE"):
            files.setdefault(str(Path(named).expanduser().resolve()), True)
        entries = [entry for file, alone in files.items() for entry in self._read_definitions(file, alone)]
        self._add_declared()
        self._add_defined(entries)
        helpers = {each for file in self._declaring for each in importer.imported_files(file)}
        for file in self._modules:
            if file not in self._declaring and file not in helpers:
                self.guarded(file, functools.partial(self._add_plain, file))
        for file in self._modules if not self.tools and not self.problems else ():
            self.problems += [Problem(file, line, advice) for line, advice in unsupported.classes(file)]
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
                self.guarded(file, load)

    def import_alone(self, place: str) -> tuple[str, ModuleType | None]:
        """The file of `module:name`, whose other values are not looked at. No module if it failed to import."""
        scanned, searched = scan(place, one_file=True), dict(self._modules)
        file = str(scanned.files[0].resolve())
        if file not in self.scanned_files or (file in importer.sources and importer.sources[file].module):
            self._import(scanned)
        module = self._modules[file][0] if file in self._modules else None
        self._modules = searched
        return file, module

    def guarded(self, file: str, work: Callable[[], None]) -> None:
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

    def load_adapters(self) -> Search:
        """For whatever has been imported by now. A factory may import more."""
        search = self.search
        search.refused, search.adapters = too_old(), []
        for name, load in wanted_adapters(search.refused):
            try:
                search.adapters.append(load())
            except Exception as error:
                message = f"This adapter does not work with the packages here: {failures.describe(error)['message']}"
                self._report(Problem(name, None, message))
        search.adapters.append(ToolObjects(search.refused))
        return search

    def _add_declared(self) -> None:
        search = self.load_adapters()
        # Every file is searched before anything is listed: a later one may offer a tool under another name.
        found: list[tuple[object, Declared, str]] = []
        for file in self._modules:
            self.guarded(file, functools.partial(self._search, file, search, found))
        found = [each for each in found if not search.is_covered(each[0])]
        for _, item, file in sorted(found, key=lambda each: isinstance(each[1], Blueprint)):
            if isinstance(item, Blueprint):
                self.guarded(file, functools.partial(self._build, item, file, search))
            else:
                self.add(item, file)

    def _search(self, file: str, search: Search, found: list[tuple[object, Declared, str]]) -> None:
        imported = imported_names(file, self._modules[file][0])
        if refusal := unsupported.of_file(file, self._modules[file][0], search.refused):
            self._declaring.add(file)
            self._report(Problem(file, refusal[1], refusal[0]))
        # Of two tools with one name, the first keeps it, and a private one may be what the public one wraps.
        for name, value in sorted(self._values(file), key=lambda each: each[0].startswith("_")):
            if is_special(name):
                continue
            answer = search.ask(value)
            if isinstance(answer, Container):
                if answer.declares:
                    self._declaring.add(file)
                if answer.agent and name not in imported:
                    self.agents.append(AgentSpec(answer.agent.name, answer.agent.kind, f"{short_path(file)}:{name}"))
            elif name in imported and not belongs(answer, file):
                continue
            if answer is None and is_a(value, type) and is_users_class(value):
                tools = search.in_class(value)
            else:
                tools = search.inside(value)
            for holder, tool in tools:
                self._declaring.add(file)
                found.append((holder, tool, file))

    def _build(self, blueprint: Blueprint, file: str, search: Search) -> None:
        """The user's own instance is the tool, if there is one. A base class is listed only if it is a tool too."""
        made = [type(each) for each in search.seen() if not is_a(each, type) and blueprint.kind in type(each).__mro__]
        if blueprint.kind in made:
            return
        is_base = bool(type.__subclasses__(blueprint.kind))
        try:
            tools = [tool for _, tool in search.inside(blueprint.build())]
        except Exception as error:
            tools = [] if is_base else [Unusable(blueprint.kind, error)]
        for tool in tools:
            if isinstance(tool, Blueprint):
                self._build(tool, file, search)
            elif not (isinstance(tool, Binding) and tool.name in self.tools and (made or self._has_twin(tool))):
                self.add(tool, file)

    def _has_twin(self, tool: Binding) -> bool:
        """The same method is listed already, from an instance that only an agent or a list of its tools holds."""
        return location(self.tools[tool.name].binding.function) == location(tool.function)

    def _read_definitions(self, file: str, alone: bool) -> list[Definition]:
        from playground.worker.discovery import definitions_files

        entries: list[Definition] = []

        def read() -> None:
            for item in definitions_files.read(file):
                if isinstance(item, definitions_files.Definition):
                    entries.append(item)
                else:
                    self.problems.append(Problem(file, item.line, str(item)))

        self.scanned_files.append(file)
        if file not in self.skip:
            self.guarded(file, read)
        if alone and (lacking := {entry.function_name for entry in entries if not self._functions(entry)}):
            # Its folder may be a whole project, so only the files that define a wanted function are run.
            root = Path(file).parent
            around = scan_folder(root)
            self._import(Scan(root, files_defining(lacking, around.files)))
            if not all(map(self._functions, entries)):
                self._watch(around)
        return entries

    def _watch(self, scanned: Scan) -> None:
        """A missing function may yet be written in any of these files."""
        self.folders += scanned.folders
        for file in (str(path.resolve()) for path in scanned.files if path.is_file()):
            if file not in importer.sources:
                importer.read_source(file)
                self.scanned_files.append(file)

    def _functions(self, entry: Definition) -> dict[str, Any]:
        """The functions of the entry's name, by file: those written in a scanned file, else an imported one."""
        name = entry.function_name
        held = {file: vars(module)[name] for file, (module, _) in self._modules.items() if name in vars(module)}
        written = {file: value for file, value in held.items() if name in importer.sources[file].functions}
        callables = {file: value for file, value in held.items() if is_function(value) or is_a(value, MethodType)}
        found = written or dict(list(callables.items())[:1])
        beside = {file: value for file, value in found.items() if Path(file).is_relative_to(Path(entry.file).parent)}
        return beside or found

    def _add_defined(self, entries: list[Definition]) -> None:
        for entry in entries:
            self.guarded(entry.file, functools.partial(self._join, entry))

    def _join(self, entry: Definition) -> None:
        from playground.worker.discovery.definitions_files import DefinedBinding

        name, functions = entry.binding.name, self._functions(entry)
        earlier = self.tools.get(name)
        self._declaring.update(functions)
        if earlier and isinstance(earlier.binding, DefinedBinding):
            message = f"The name {name!r} is defined twice. Rename or remove one."
        elif len(functions) > 1 and not earlier:
            message = f"{name} has a function in each of {', '.join(Path(each).name for each in functions)}. Keep one."
        else:
            file, runner = (earlier.file, earlier.binding) if earlier else next(iter(functions.items()), ("", None))
            group = self._modules[file][1] if file else Path(entry.file).stem
            line = None if file else entry.line
            self.tools.pop(name, None)  # so that the tools of a file are listed in the order of their entries
            self.tools[name] = Found(DefinedBinding(entry, runner), file or entry.file, group, line)
            return
        self._report(Problem(entry.file, entry.line, message))

    def _add_plain(self, file: str) -> None:
        seen, builders = set(), set()
        written = importer.sources[file].functions
        bare = [
            name
            for name, value in self._values(file)
            if name in written and is_a(value, FunctionType) and not name.startswith("_") and not factories.needs(value)
        ]
        for name, line, advice in unsupported.builders(file, bare) if bare else ():
            builders.add(name)
            self._report(Problem(file, line, advice))
        for name, value in self._values(file):
            if name.startswith("_") or name in builders or not is_function(value) or id(value) in seen:
                continue
            # A decorator without `functools.wraps` hides where its function was written.
            if location(value)[0] != file and name not in importer.sources[file].functions:
                continue
            seen.add(id(value))
            self.add(plain_tool(value, name), file)

    def add(self, item: Binding | Unusable, file: str) -> None:
        home, line = location(item.function)
        if home in self._modules:
            if file in self._declaring:
                self._declaring.add(home)
            file = home
        line = line if home == file else None
        if isinstance(item, Unusable):
            self._report(failures.problem(item.error, file, line))
        elif (earlier := self.tools.get(key := tool_key(item.agent, item.name))) is None:
            group = self._modules[file][1] if file in self._modules else Path(file).stem
            self.tools[key] = Found(item, file, item.agent or group)
        elif is_same(earlier.binding, item):
            earlier.binding.category = earlier.binding.category or item.category
        else:
            home, number = location(earlier.binding.function)
            first = f"{Path(home or earlier.file).name}:{number}"
            message = f"The name {item.name!r} is already used by the tool at {first}. Rename one of them."
            self._report(Problem(file, line, message))

    def _report(self, problem: Problem) -> None:
        if not any((problem.source, problem.message) == (other.source, other.message) for other in self.problems):
            self.problems.append(problem)
