"""Very short training runs."""

import json
from threading import Event

from azlite.training.config import load_config
from azlite.training.run import open_run

TINY = {
    "budget.moves": 24_000,
    "round.streams": 4,
    "round.moves": 500,
    "fit.batch": 700,
    "fit.window": 7000,
    "validation.games": 8,
    "validation.times": 2,
}
TINY_OPTIONS = [f"--set={name}={value}" for name, value in TINY.items()]


def tiny_config(name="default", **changes):
    return load_config(
        name, [*TINY.items(), *((key.replace("__", "."), value) for key, value in changes.items())]
    )


def train(config, folder, workers=2, stop=None):
    with open_run(config, folder, workers, "cpu") as run:
        for _ in run.train(stop or Event()):
            pass
    return run


def logged(folder, name):
    lines = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return [(line["moves"], line[name]) for line in lines if name in line]
