"""drop7-bench's conformance data, for checkouts that have it in a folder beside them."""

import gzip
import json
from pathlib import Path

import pytest

from azlite.drop7.notation import parse_position

FOLDER = Path(__file__).parents[2] / "shared" / "reference"

needs_reference = pytest.mark.skipif(not FOLDER.is_dir(), reason="the conformance data is not here")


def records(name):
    with (gzip.open if name.endswith(".gz") else open)(FOLDER / name, "rt") as lines:
        return [json.loads(line) for line in lines]


def position_of(record):
    return parse_position(record["board"], record["next_disc"], record["rise"])
