"""The weights files of users' torch modules. A file notes its module's name, which is only ever shown."""

from pathlib import Path

from azlite.network.weights import FORMAT, Network, load_network
from azlite.runtime.errors import AzliteError

MODULE_ARCHITECTURE = "torch-module"


def module_of(path: Path) -> str | None:
    """The name of the torch module that a weights file was trained as, or None for azlite's own network."""
    match FORMAT.read_notes(path).get("architecture"):
        case {"name": name, "module": str(module)} if name == MODULE_ARCHITECTURE:
            return module
    return None


def save_module_weights(module: str, weights: Network, path: Path) -> None:
    architecture = {"name": MODULE_ARCHITECTURE, "module": module}
    FORMAT.write(path, weights.parameters, {"architecture": architecture, "provenance": weights.provenance})


def load_built_in(path: Path) -> Network:
    """`load_network`, but it says what to do with a module's weights."""
    if module := module_of(path):
        raise AzliteError(
            f"{path} holds the weights of the torch module {module!r}, and azlite imports code only when "
            "you name it. If you trust it, name it beside this file: as --guide, or as network.module."
        )
    return load_network(path)


def load_module_weights(path: Path) -> Network:
    if module_of(path) is None:
        raise AzliteError(f"{path} holds azlite's own network, not the weights of a user's torch module.")
    parameters, notes = FORMAT.read(path)
    return Network(parameters, notes.get("provenance", {}), path)
