"""Parts of azlite that need packages which a plain install leaves out."""

from importlib.util import find_spec

from azlite.runtime.errors import AzliteError


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Say how to install an extra, unless all of these top-level modules are there."""
    if not all(map(find_spec, modules)):
        raise AzliteError(
            f"{purpose} needs the '{extra}' extra. In azlite's folder, run: pip install \".[{extra}]\""
        )
