"""The settings of a training run."""

import tomllib
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

import tomlkit
from pydantic import Field, model_validator

from azlite.contract.registry import DEFAULT_GAME, find_game
from azlite.network.evaluator import WIDTH_STEP
from azlite.network.shape import MAX_WIDTH
from azlite.runtime.errors import AzliteError
from azlite.runtime.paths import CONFIGS
from azlite.runtime.settings import Settings, find_toml, read_toml
from azlite.search.settings import SearchSettings, SearchTuning
from azlite.selfplay.settings import SelfPlaySettings

# A killed run loses the round in progress, so a round must not take long.
MAX_ROUND_EVALUATIONS = 50_000_000


class Budget(Settings):
    minutes: float | None = Field(default=None, gt=0, le=1e6)
    """Train for this long, compilation aside."""
    moves: int | None = Field(default=None, ge=1, le=10**13)
    """Or train on this many moves, which makes the run repeatable bit for bit."""

    @model_validator(mode="after")
    def _has_one_limit(self) -> Self:
        if (self.minutes is None) == (self.moves is None):
            raise ValueError("give either minutes or moves")
        return self

    def describe(self) -> str:
        amount, unit = (f"{self.moves:,}", "move") if self.moves else (f"{self.minutes:g}", "minute")
        return f"{amount} {unit}{'' if amount == '1' else 's'}"


class NetworkSettings(Settings):
    width: int | None = Field(default=None, ge=WIDTH_STEP, le=MAX_WIDTH, multiple_of=WIDTH_STEP)
    """The accumulator's size: the game's own, or that of `init`, which can grow. Wider learns more."""
    body: Literal[32, 64, 128] | None = None
    """The units in each of the two layers after the accumulator: 32, or those of `init`."""
    bits: Literal[8, 16] | None = None
    """The precision in which play reads the embeddings: the game's own, or that of `init`. 8 is faster."""
    init: str | None = None
    """A network to start from: a file, a run's folder, champion or latest."""
    module: str | None = None
    """Train your own torch module, named as module:factory, in place of the built-in network."""
    arguments: dict[str, bool | int | float | str | list[int]] = Field(default={})
    """What that factory is called with, as in { channels = 32 }."""

    @model_validator(mode="after")
    def _width_is_built_in(self) -> Self:
        for name in "width", "body", "bits":
            if self.module is not None and getattr(self, name) is not None:
                raise ValueError(f"{name} belongs to the built-in network, so it cannot be given with module")
        if self.module is None and self.arguments:
            raise ValueError("arguments are for a module, and none is named")
        return self


class RoundSettings(Settings):
    streams: int = Field(default=16, ge=1, le=4096)
    """Games in progress at once. At most this many workers can play."""
    moves: int = Field(default=2000, ge=1, le=100_000)
    """Moves that each stream plays before it is handed a newer network."""


class FitSettings(Settings):
    batch: int = Field(default=4000, ge=35, le=200_000)
    """Positions in one step of the optimiser, to the nearest multiple of 35."""
    reuse: float = Field(default=1.4, gt=0, le=1000)
    """How many times a position is trained on, on average."""
    learning_rate: float = Field(default=0.003, gt=0, le=1)
    """AdamW's learning rate at its peak. It falls evenly to zero."""
    embedding_learning_rate: float = Field(default=0.002, gt=0, le=1)
    """The same for the embeddings, where it is lower because hundreds of them add up."""
    restart_share: float | None = Field(default=None, gt=0, le=1)
    """The share of those peaks to use. Unset, it is 1, or less for a short run on a well-trained network."""
    weight_decay: float = Field(default=0.1, ge=0, le=10)
    """AdamW's weight decay."""
    policy_weight: float = Field(default=0.0003, ge=0, le=100)
    """The weight of the policy loss, beside 1 for each value loss."""
    stakes_power: float = Field(default=0.0, ge=0, le=2)
    """For survival, a position's value losses are weighted by v(1 − v) to this power. 0 is plain
    cross-entropy, which dwells on lost positions, and 1 is like a squared error."""
    value_target: Literal["search", "outcome"] = "search"
    """What the value learns from: the searches' values, or how the game really went on, as in AlphaZero."""
    discount: float | None = Field(default=None, ge=0.5, le=1)
    """What each move of delay multiplies a reward by. Unset, it is the game's own."""
    trace_decay: float = Field(default=0.45, ge=0, le=1)
    """λ of the search's value target. 0 trusts this move's search alone. 1 adds what all later searches
    found, up to the next exploring move or the end of the round."""
    window: int = Field(default=1_000_000, ge=1000, le=10**9)
    """Batches are drawn from the newest eighth of all positions, and from at most this many."""


class GpuSettings(Settings):
    streams: int = Field(default=16_384, ge=32, le=1 << 20)
    """Games in progress at once. On a GPU this section stands in for round, fit.batch and fit.window."""
    moves: int = Field(default=32, ge=4, le=10_000)
    """Moves that each stream plays, on average, before it is handed a newer network."""
    batch: int = Field(default=14_000, ge=35, le=1_000_000)
    """Positions in one step of the optimiser, to the nearest multiple of 35."""
    window: int = Field(default=4_000_000, ge=1000, le=10**9)
    """The most positions that batches are drawn from. It must hold four rounds."""

    @model_validator(mode="after")
    def _window_holds_rounds(self) -> Self:
        if self.window < (least := 4 * self.streams * self.moves):
            raise ValueError(f"window must be at least 4 × streams × moves, which is {least:,}")
        return self


class DataSettings(Settings):
    files: tuple[str, ...] = ()
    """Self-play files to learn from instead of playing."""
    passes: float = Field(default=4.0, gt=0, le=1e6)
    """Stop once this many times the files' moves have been drawn, if the budget lasts that long."""


class ValidationSettings(Settings):
    games: int = Field(default=256, ge=2, le=256)
    """Games on the fixed validation seeds."""
    evaluations: int = Field(default=50, ge=1, le=10_000)
    """Their search budget."""
    times: int = Field(default=10, ge=1, le=1000)
    """How many times they are played during the run, besides once at its start."""


class Config(Settings):
    version: Literal[1] = 1
    """The version of this file's format."""
    game: str = Field(default=DEFAULT_GAME, coerce_numbers_to_str=True)
    """drop7, drop7-classic, 2048, or your own as module:factory. A game may change the other defaults."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Fixes the first weights, the games and the batches."""
    save_seconds: float = Field(default=40.0, ge=0, le=3600)
    """How often the run is saved. A killed run loses this much, and the round in progress."""
    budget: Budget = Budget(minutes=5)
    network: NetworkSettings = NetworkSettings()
    selfplay: SelfPlaySettings = SelfPlaySettings()
    search: SearchTuning = SearchTuning()
    round: RoundSettings = RoundSettings()
    fit: FitSettings = FitSettings()
    gpu: GpuSettings = GpuSettings()
    data: DataSettings = DataSettings()
    validation: ValidationSettings = ValidationSettings()

    @model_validator(mode="after")
    def _rounds_are_short(self) -> Self:
        mean_budget = max(self.selfplay.mix(end) @ self.selfplay.budgets for end in (0, 1))
        if self.round.streams * self.round.moves * mean_budget > MAX_ROUND_EVALUATIONS:
            raise ValueError(
                f"a round may take at most {MAX_ROUND_EVALUATIONS:,} evaluations: "
                "lower round.moves, round.streams or selfplay.budgets"
            )
        return self

    @property
    def selfplay_search(self) -> SearchSettings:
        """The search, with room for the largest of self-play's budgets."""
        return self.search.at(max(self.selfplay.budgets))

    def adjustable(self) -> dict[str, Any]:
        """The settings that may change during a run. The budget counts as one."""
        names = ("data.passes", "fit.restart_share", "gpu.")
        fields = {name: value for name, value in self.flat().items() if name.startswith(names)}
        return {"budget": self.budget.model_dump(), **fields}

    def flat(self) -> dict[str, Any]:
        """Every field under the dotted name that `--set` takes."""
        return flatten(self.model_dump(mode="json"))

    def differences(self, other: "Config") -> dict[str, tuple[Any, Any]]:
        """Each field that differs, with its value here and in `other`."""
        theirs = other.flat()
        return {name: (value, theirs[name]) for name, value in self.flat().items() if value != theirs[name]}

    def as_begun(self, saved: "Config", old_defaults: Mapping[str, Any]) -> "Config":
        """With a run's own values, wherever this has a default that the game did not have when it began."""
        ours, theirs = self.flat(), saved.flat()
        defaults = find_game(self.game).settings.items()
        kept = [
            (name, theirs[name]) for name, value in defaults if ours[name] == value != old_defaults.get(name)
        ]
        return changed_config(self.model_dump(), kept, "The run's config")

    def as_toml(self) -> str:
        """A config file with every field and its help."""
        return tomlkit.dumps(_with_help(self, tomlkit.document()))


def _with_help(settings: Settings, table: Any) -> Any:
    """Add the fields to a TOML table, each after its help. One that is unset is only a comment."""
    for name, value in settings:
        if isinstance(value, Settings):
            table.add(name, _with_help(value, tomlkit.table()))
            continue
        for line in (type(settings).model_fields[name].description or "").splitlines():
            table.add(tomlkit.comment(line))
        if value is None:
            table.add(tomlkit.comment(f"{name} ="))
        else:
            table.add(name, _inline_table(value) if isinstance(value, dict) else value)
    return table


def _inline_table(values: dict[str, Any]) -> Any:
    table = tomlkit.inline_table()
    table.update(values)
    return table


def flatten_fully(values: Mapping[str, Any]) -> dict[str, Any]:
    """Tables of any depth, by dotted names."""
    flat = flatten(dict(values))
    return flat if flat == values else flatten_fully(flat)


def flatten(values: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in values.items():
        flat |= (
            {f"{name}.{key}": inner for key, inner in value.items()}
            if isinstance(value, dict)
            else {name: value}
        )
    return flat


def parse_assignment(text: str) -> tuple[str, Any]:
    """Read KEY=VALUE. The value is TOML, or else plain text."""
    key, equals, value = text.partition("=")
    if not equals:
        raise AzliteError(f"--set takes KEY=VALUE, such as fit.batch=2000, not {text!r}.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key.strip(), value


def load_config(name: str = "default", changes: Iterable[tuple[str, Any]] = ()) -> Config:
    """A shipped config or a file, with fields changed by their dotted names."""
    return config_for_game(read_config_file(name), changes, f"Config {name}")


def config_for_game(values: dict[str, Any], changes: Iterable[tuple[str, Any]], source: str) -> Config:
    """The game's own defaults lie beneath the values. These may import a game, so must be the user's."""
    changes = list(changes)
    game = find_game(str(dict(changes).get("game", values.get("game", DEFAULT_GAME))))
    given = flatten(values) | dict(changes)
    # A network to start from has its own shape, and a module has none.
    is_shaped = given.get("network.init") or given.get("network.module")
    left_out = {*given, *(["network.width", "network.body", "network.bits"] if is_shaped else [])}
    if any(key.startswith("budget") for key in given):
        left_out |= {"budget.minutes", "budget.moves"}
    defaults = [(key, value) for key, value in game.settings.items() if key not in left_out]
    return changed_config(values, [*defaults, *changes], source)


def read_config_file(name: str) -> dict[str, Any]:
    """The default config's file lists Drop7 Hardcore's defaults, which must not hide another game's."""
    return {} if name == "default" else read_toml(find_toml("config", name, CONFIGS))


def changed_config(values: dict[str, Any], changes: Iterable[tuple[str, Any]], source: str) -> Config:
    for key, value in changes:
        # The two kinds of budget exclude each other, so a new one replaces the old.
        if key.startswith("budget."):
            values = values | {"budget": {}}
        values = _with_value(values, key, value)
    return Config.checked(values, source)


def _with_value(table: Any, key: str, value: Any) -> dict[str, Any]:
    table, (name, dot, rest) = table if isinstance(table, dict) else {}, key.partition(".")
    return table | {name: _with_value(table.get(name), rest, value) if dot else value}
