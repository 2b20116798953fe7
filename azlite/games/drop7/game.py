"""Drop7's two modes, as games."""

import json
import re
from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from azlite.contract.features import FeatureSet
from azlite.contract.game import Game
from azlite.contract.model import CompiledModel
from azlite.contract.values import Meaning
from azlite.drop7.board import DROPS_PER_RISE, SIZE, SOLID, Board, Position
from azlite.drop7.classic import CLASSIC_RULES_VERSION, MAX_LEVEL, ClassicRules, level_drops
from azlite.drop7.notation import are_playable, parse_position_within, to_digits
from azlite.drop7.rules import RISE_BONUS, RULES_VERSION
from azlite.drop7.view import PositionView
from azlite.games.drop7.features import feature_set
from azlite.games.drop7.mechanics import LEVEL_UNIT, ClassicMechanics, HardcoreMechanics
from azlite.games.drop7.probe import Probe, ProbePrior
from azlite.games.survey import Survey, survey
from azlite.runtime.errors import AzliteError
from azlite.runtime.paths import CHAMPIONS

# Weight decay pulls every value towards that of a game of about 80 moves.
HARDCORE_MEANING = Meaning(is_survival=True, discount=0.999, usual=-2.5, points=3450.0, has_fixed_stakes=True)
_USUAL_RULES = ClassicRules()
HARDCORE_SETTINGS = {
    "network.width": 384,
    "network.bits": 8,
    "selfplay.last_mix": [0.96, 0.04],
    "selfplay.second_best": 0.06,
    # A lost board is hard to value exactly, and little hangs on it. These two spend less on it.
    "selfplay.resign_moves": 45,
    "fit.stakes_power": 1.1,
    "fit.batch": 2800,
    "fit.reuse": 1.0,
    "fit.embedding_learning_rate": 0.0015,
    "fit.policy_weight": 0.0008,
}


class _Drop7(Game):
    actions = SIZE
    event_field = ("next_disc", "u1")
    gain_type, score_type = "<i4", "<i8"
    counters = ("cleared", "revealed")
    action_noun, event_noun = "column", "disc"
    action_names = tuple(str(column + 1) for column in range(SIZE))
    max_moves = 2000
    runs_on_gpu = has_mirrored_features = True

    def view(self, record: Any) -> PositionView:
        planes = Position(Board(*record["board"].tolist()), int(record["next_disc"]), int(record["rise"]))
        return PositionView(planes, int(record["level"]) if "level" in self.position_parts else None, self)

    def parse(self, text: str) -> PositionView:
        """As `PositionView.words` writes one."""
        numbers = "".join(f" {name} (-?[0-9]{{1,30}})" for name in self.position_parts)
        if not (found := re.fullmatch(f"board(.*){numbers}", " ".join(text.split()))):
            form = " ".join(f"{name} N" for name in self.position_parts)
            raise AzliteError(
                f"A position of {self.title} is written 'board DIGITS {form}', not {text[:90]!r}."
            )
        return self._checked_view(found[1].strip(), *map(int, found.groups()[1:]))

    @abstractmethod
    def _checked_view(self, board: str, *numbers: int) -> PositionView:
        """There is a number for each of `position_parts`."""

    def inputs(self, states: np.ndarray) -> tuple[np.ndarray, ...]:
        clocks = (states[name].astype(np.int64) for name, *_ in self.state_fields[1:])
        return to_digits(states["board"]), *clocks

    def draw_search(self, move: Any, points: np.ndarray) -> np.ndarray:
        from azlite.games.drop7.picture import draw_search

        return draw_search(move, points)


class Hardcore(_Drop7):
    name, title, rules = "drop7", "Drop7 Hardcore", RULES_VERSION
    mechanics: Any = HardcoreMechanics()
    events = heads = SIZE
    stages = DROPS_PER_RISE
    position_parts = ("next", "rise")
    state_fields = [("board", "<i8", 4), ("rise", "u1")]  # noqa: RUF012
    champion = CHAMPIONS / "champion.safetensors"
    champion_calibration = Path(__file__).with_name("champion_calibration.json")
    has_fixed_meaning = True
    typical_moves = 125
    settings = HARDCORE_SETTINGS

    @cached_property
    def features(self) -> FeatureSet:
        return feature_set(is_classic=False)

    @property
    def meaning(self) -> Meaning:
        return HARDCORE_MEANING

    @property
    def playout_points(self) -> float:
        return RISE_BONUS

    @property
    def position_fields(self) -> list[tuple[Any, ...]]:
        """In the order that stored runs have."""
        return [self.state_fields[0], self.event_field, self.state_fields[1]]

    def are_playable(self, records: np.ndarray) -> np.ndarray:
        return are_playable(records)

    def _checked_view(self, board: str, *numbers: int) -> PositionView:
        return PositionView.parse(board, *numbers)

    @property
    def identity(self) -> dict[str, str]:
        """A result that names no game is of this one."""
        return {}

    @property
    def players(self) -> Mapping[str, Any]:
        from azlite.games.drop7.players import HARDCORE_PLAYERS

        return HARDCORE_PLAYERS

    def probe(self, values_from: CompiledModel | None = None) -> CompiledModel:
        return Probe(self) if values_from is None else ProbePrior(self, values_from)

    def program_player(self, name: str) -> Any:
        from azlite.games.drop7.program_players import program_player

        return program_player(self, name)

    def frozen_search(self) -> Any:
        from azlite.games.drop7.players import frozen_search

        return frozen_search(self)

    def baseline_games(self) -> dict[str, list[int]]:
        """The baseline's games never change, so they are played once and shipped."""
        return json.loads(Path(__file__).with_name("baseline_games.json").read_text())


class Classic(_Drop7):
    """With other rules than the default, it is a game of the user's own: see docs/rules.md."""

    name, title, rules = "drop7-classic", "Drop7 Classic", CLASSIC_RULES_VERSION
    events = heads = SOLID
    position_parts = ("next", "rise", "level")
    state_fields = [("board", "<i8", 4), ("rise", "u1"), ("level", "u1")]  # noqa: RUF012
    champion: Path | None = CHAMPIONS / "champion-drop7-classic.safetensors"
    typical_moves = 450
    # Its games are three times as long as Hardcore's.
    settings = {"selfplay.second_best": 0.03, "validation.games": 64}  # noqa: RUF012

    def __init__(self, rules: ClassicRules = _USUAL_RULES) -> None:
        rules = _checked_rules(rules)
        self.mechanics: Any = ClassicMechanics(rules)
        self.faces = SOLID if rules.solid_faces else SIZE
        """The highest next disc."""
        usual = _USUAL_RULES._asdict()
        if changes := [f"{key}={value}" for key, value in rules._asdict().items() if value != usual[key]]:
            self.name = self.rules = "+".join([CLASSIC_RULES_VERSION, *changes])
            self.title = f"Drop7 Classic with {', '.join(changes)}"
            self.champion = self.champion_calibration = None
            self.is_built_in = False
        if rules.solid_faces != 1:
            # A head for each disc, and the GPU's search, need the discs to be equally likely.
            self.heads, self.runs_on_gpu = 1, False

    @cached_property
    def features(self) -> FeatureSet:
        return feature_set(is_classic=True)

    @cached_property
    def _survey(self) -> Survey:
        return survey(self)

    @property
    def meaning(self) -> Meaning:
        return self._survey.meaning(is_survival=False, discount=1.0)

    @property
    def playout_points(self) -> float:
        """Random play earns little but rises, unless the rules make them worth next to nothing."""
        return max(self.mechanics.rules.rise_bonus, 1000)

    @property
    def players(self) -> Mapping[str, Any]:
        from azlite.games.drop7.players import CLASSIC_PLAYERS

        return CLASSIC_PLAYERS

    def are_playable(self, records: np.ndarray) -> np.ndarray:
        longest_level = self.mechanics.rules.first_level_drops
        return are_playable(records, self.faces, longest_level) & (records["level"] >= 1)

    def _checked_view(self, board: str, *numbers: int) -> PositionView:
        next_disc, rise, level = numbers
        if not 1 <= level <= MAX_LEVEL:
            raise AzliteError(f"The level must be from 1 to {MAX_LEVEL}, not {level}.")
        if rise > (drops := level_drops(self.mechanics.rules, level)):
            raise AzliteError(f"The rise cannot be {rise} drops away: level {level} lasts only {drops}.")
        return PositionView(parse_position_within(board, next_disc, rise, self.faces, drops), level, self)


def _checked_rules(rules: ClassicRules) -> ClassicRules:
    """With Python's own integers, so that all rules share one compiled kernel."""
    if not isinstance(rules, ClassicRules):
        raise AzliteError(f"Classic takes a ClassicRules, not {rules!r}.")
    ranges = {
        "first_level_drops": (1, LEVEL_UNIT - 1),
        "shortest_level": (1, rules.first_level_drops),
        "rise_bonus": (0, 1_000_000),
        "solid_faces": (0, 100),
        "opening_rows": (0, SIZE - 1),
    }
    for name, (lowest, highest) in ranges.items():
        value = getattr(rules, name)
        if not (isinstance(value, Integral) and lowest <= int(value) <= highest):
            raise AzliteError(
                f"ClassicRules: {name} must be a whole number from {lowest} to {highest:,}, not {value!r}."
            )
    return ClassicRules(*map(int, rules))
