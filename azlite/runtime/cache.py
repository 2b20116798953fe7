"""Where compiled kernels are kept.

numba notices an edit only in a kernel's own file, not in the files that it calls. So the cache
folder is named by a hash of every file that imports `azlite.runtime.kernels` or `numba`. A constant
that a kernel reads has to live in such a file too.
"""

import hashlib
import re
from functools import cache
from pathlib import Path

import numba
from platformdirs import user_cache_path

_KERNEL_IMPORT = re.compile(rb"^(from|import) (numba|azlite\.runtime\.kernels)\b", re.MULTILINE)


@cache
def cache_folder() -> Path:
    """The folder for exactly these sources."""
    digest = hashlib.sha256(f"bounds checks: {numba.config.BOUNDSCHECK}".encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        source = path.read_bytes()
        if _KERNEL_IMPORT.search(source):
            digest.update(source)
    return Path(numba.config.CACHE_DIR or user_cache_path("azlite")) / digest.hexdigest()[:16]
