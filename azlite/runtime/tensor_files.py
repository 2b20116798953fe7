"""Named arrays on disk, as safetensors files: no pickle, so opening one never runs code."""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from azlite.runtime.errors import AzliteError
from azlite.runtime.files import atomic_write

_NOTES = "azlite"


@dataclass(frozen=True)
class TensorFormat:
    """One kind of file. Its JSON notes say which kind, version and rules, and carry a checksum."""

    name: str
    version: int
    rules: str
    max_bytes: int

    def write(self, path: Path, arrays: Mapping[str, np.ndarray], notes: Mapping[str, Any]) -> None:
        arrays = {name: np.require(array, requirements="C") for name, array in arrays.items()}
        stamp = {
            "format": self.name,
            "version": self.version,
            "rules": self.rules,
            "crc32": _checksum(arrays),
        }
        with atomic_write(path) as file:
            file.write(safetensors.numpy.save(arrays, {_NOTES: json.dumps({**stamp, **notes})}))

    def read(self, path: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        with self._opened(path) as (file, notes):
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        if notes.get("crc32") != _checksum(arrays):
            raise AzliteError(f"{path} is damaged: its contents do not match its checksum.")
        return arrays, notes

    def read_notes(self, path: Path) -> dict[str, Any]:
        with self._opened(path) as (_, notes):
            return notes

    @contextmanager
    def _opened(self, path: Path) -> Iterator[tuple[Any, dict[str, Any]]]:
        if not path.is_file():
            raise AzliteError(f"There is no file at {path}.")
        if path.stat().st_size > self.max_bytes:
            raise AzliteError(
                f"{path} is too large for an {self.name} file: over {self.max_bytes >> 20:,} MB."
            )
        try:
            with safe_open(path, "numpy") as file:
                notes = json.loads((file.metadata() or {}).get(_NOTES, "{}"))
                self._check_stamp(path, notes)
                yield file, notes
        except (SafetensorError, ValueError, TypeError) as error:
            raise AzliteError(f"{path} is not a whole {self.name} file ({error}).") from error

    def _check_stamp(self, path: Path, notes: Any) -> None:
        if not isinstance(notes, dict) or notes.get("format") != self.name:
            raise AzliteError(f"{path} is a safetensors file, but not an {self.name} file.")
        if notes.get("version") != self.version:
            raise AzliteError(
                f"{path} has format version {notes.get('version')}. This azlite reads {self.version}."
            )
        if notes.get("rules") != self.rules:
            raise AzliteError(f"{path} was made for the rules {notes.get('rules')}, not {self.rules}.")


def _checksum(arrays: Mapping[str, np.ndarray]) -> int:
    checksum = 0
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].reshape(-1).view(np.uint8).data, checksum)
    return checksum
