"""Reading and validating the TOML files that users write."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from azlite.runtime.errors import AzliteError, unknown_name

MAX_FILE_BYTES = 1 << 20


class Settings(BaseModel):
    """Immutable, validated settings. The docstring under a field is its help."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, values: Any) -> Any:
        for name in values if isinstance(values, Mapping) else ():
            if name not in cls.model_fields:
                raise ValueError(str(unknown_name("setting", name, cls.model_fields)))
        return values

    @classmethod
    def checked(cls, values: Mapping[str, Any], source: str) -> Self:
        """Validate `values`. An error names `source`, each faulty field and what it allows."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = "; ".join(_describe(fault) for fault in error.errors())
            raise AzliteError(f"{source}: {faults}") from None


def _describe(fault: Mapping[str, Any]) -> str:
    field = ".".join(map(str, fault["loc"]))
    if fault["type"] == "value_error":
        reason = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        reason = "is required"
    else:
        reason = f"{fault['msg']}, not {fault['input']!r}"
    return f"{field}: {reason}" if field else reason


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise AzliteError(f"{path} is over 1 MB, too large for a settings file.")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise AzliteError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise AzliteError(f"{path} is not a TOML file in UTF-8: {error}.") from error


def find_toml(kind: str, name: str, shipped: Path) -> Path:
    """The file that `name` stands for: one of those in the folder `shipped`, or the user's own."""
    known = {path.stem: path for path in sorted(shipped.glob("*.toml"))}
    if name in known:
        return known[name]
    if Path(name).suffix or Path(name).exists():
        return Path(name)
    raise unknown_name(kind, name, known)
