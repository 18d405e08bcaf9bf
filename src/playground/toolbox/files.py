"""Knowing when the files behind a load have changed."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

Stamp = tuple[int, int] | None


def stamp(file: str | Path) -> Stamp:
    try:
        status = os.stat(file)  # noqa: PTH116 (on the path of every call)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


@dataclass
class LoadedFiles:
    """The files that a worker read, as they were then, and the folders in which a new one would count."""

    stamps: dict[str, Stamp] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    _listed: set[str] = field(init=False)

    def __post_init__(self) -> None:
        self._listed = self._candidates()

    def edited(self) -> list[str]:
        return [file for file, then in self.stamps.items() if stamp(file) != then]

    def changed(self) -> bool:
        return bool(self.edited()) or self._candidates() != self._listed

    def watched_folders(self) -> set[str]:
        """Each is watched on its own, not recursively: a virtual environment may lie below."""
        places = {*self.folders, *(str(Path(file).parent) for file in self.stamps)}
        places |= {str(each) for folder in self.folders for each in _subfolders(Path(folder))}
        return {place for place in places if Path(place).is_dir()}

    def _candidates(self) -> set[str]:
        folders = {each for folder in self.folders for each in (Path(folder), *_subfolders(Path(folder)))}
        return {
            str(file) for folder in folders for pattern in ("[!.]*.py", "tools.json") for file in folder.glob(pattern)
        }


def _subfolders(folder: Path) -> list[Path]:
    return [each for each in folder.glob("[!._]*") if each.is_dir() and each.name != "node_modules"]
