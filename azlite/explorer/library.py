"""The only files that the explorer opens: those in its folders, and those that the user uploads."""

import html
import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from azlite.runtime.errors import AzliteError
from azlite.runtime.files import atomic_write
from azlite.runtime.paths import CHAMPION
from azlite.search.module_weights import module_of
from azlite.selfplay import game_file

SUFFIXES = (".safetensors", ".json", ".html")
MAX_FILE_BYTES = 256 << 20
UPLOADS_KEPT = 16
LEVELS = 3
"""How deep a folder is listed. That reaches each run's snapshots."""


class Library:
    """A file's name is its path, or the token that its upload was given."""

    def __init__(self, folders: Sequence[Path], upload_folder: Path) -> None:
        self._folders, self._upload_folder = folders, upload_folder
        self._uploads: dict[str, Path] = {}

    def find(self, name: str, suffixes: Sequence[str] = SUFFIXES) -> Path:
        """Links are followed first, so that none can lead outside."""
        with suppress(OSError, ValueError, RuntimeError):
            path = self._uploads.get(name) or Path(name).resolve()
            is_ours = name in self._uploads or any(
                path.is_relative_to(folder.resolve()) for folder in self._folders
            )
            if is_ours and path.suffix in suffixes and path.is_file():
                if path.stat().st_size > MAX_FILE_BYTES:
                    raise AzliteError(
                        f"{name} is over {MAX_FILE_BYTES >> 20} MB, too large for the explorer."
                    )
                return path
        raise AzliteError(f"{name} is not among the files that the explorer may open.")

    def find_network(self, name: str) -> Path:
        return CHAMPION if name == "champion" else self.find(name, [".safetensors"])

    def upload(self, name: str, content: bytes) -> str:
        """Keep a file until newer ones push it out. Its own name decides its suffix and nothing more."""
        suffix = Path(name).suffix.lower()
        token = f"upload-{secrets.token_hex(8)}{suffix if suffix in SUFFIXES else '.json'}"
        with atomic_write(self._upload_folder / token) as file:
            file.write(content)
        self._uploads[token] = self._upload_folder / token
        for old in list(self._uploads)[:-UPLOADS_KEPT]:
            self._uploads.pop(old).unlink()
        return token

    def catalogue(self) -> dict[str, list]:
        """Names by kind, the newest first."""
        networks, games, reports = ["champion"], [], []
        for name, path in sorted(dict(self._files()).items(), key=lambda file: -file[1].stat().st_mtime):
            with suppress(AzliteError, OSError):
                if path.suffix == ".json":
                    games.append(name)
                elif path.suffix == ".html" and (title := report_title(path)):
                    reports.append({"name": name, "title": title})
                    games += [name] if title.startswith("Screen") else []
            if path.suffix == ".safetensors" and path != CHAMPION.resolve():
                with suppress(AzliteError, OSError):
                    # A torch module's weights are of no use without its code, which the page may not load.
                    if module_of(path) is None:
                        networks.append(name)
                with suppress(AzliteError, OSError):
                    game_file.FORMAT.read_notes(path)
                    games.append(name)
        return {"networks": networks, "games": games, "reports": reports}

    def _files(self) -> Iterator[tuple[str, Path]]:
        patterns = ["*/" * level + f"*{suffix}" for level in range(LEVELS) for suffix in SUFFIXES]
        for path in (path for folder in self._folders for each in patterns for path in folder.glob(each)):
            with suppress(AzliteError):
                yield str(path), self.find(str(path))


def report_title(path: Path) -> str | None:
    """None for a page that is not one of our reports."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        title = re.search("<title>((?:Screen:|Comparison\\.) [^<]*)", file.read(2000))
    return html.unescape(title[1]) if title else None
