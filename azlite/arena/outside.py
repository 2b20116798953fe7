"""Players that are not azlite's own: the check on their answers, and those written in Python."""

import reprlib
from collections.abc import Callable
from threading import Lock
from typing import Any

import numpy as np

from azlite.arena.player import Choices, IllegalChoiceError, Player
from azlite.contract.game import Game
from azlite.runtime.errors import AzliteError
from azlite.runtime.plugins import load_plugin, user_code

Policy = Callable[[Any], object]
"""From one position to what should be a legal action."""

_OWN_SEARCHES = {"random", "centre-first", "phase", "uct", "puct", "frozen"}
_OWN_GUIDES = {None, "network", "probe"}


def is_known_by_identity(player: Player) -> bool:
    """Whether its identity and azlite's source decide all its moves. Other code may depend on anything."""
    is_own = player.game.is_built_in and player.identity.get("search") in _OWN_SEARCHES
    return is_own and player.identity.get("guide") in _OWN_GUIDES and not player.is_timed


def checked_player(
    game: Game, name: str, description: str, policy: Policy, identity: dict[str, Any]
) -> Player:
    """A player that refuses any answer of the policy's but a legal action."""

    def choose(positions: np.ndarray) -> Choices:
        actions = []
        for position in map(game.view, positions):
            actions.append(action := policy(position))
            if not position.allows(action):
                raise IllegalChoiceError(
                    f"Player {name} answered {reprlib.repr(action)} to {position.words}. "
                    f"The legal {game.action_noun}s are {position.legal_actions}."
                )
        return Choices(np.array(actions, np.int64))

    return Player(game, name, description, choose, identity)


class _Function:
    """Calls a user's function from one thread at a time, so that it need not be thread-safe."""

    def __init__(self, name: str, function: Policy) -> None:
        self._name, self._function, self._lock = name, function, Lock()

    def __call__(self, position: Any) -> object:
        with self._lock, user_code(f"Player {self._name}"):
            return self._function(position)


class _PluginFunction(_Function):
    def __init__(self, name: str, expected_sha256: str | None = None) -> None:
        self.plugin = load_plugin(name)
        if not callable(self.plugin.product):
            raise AzliteError(
                f"{name} must return a function from a position to its move, "
                f"not {reprlib.repr(self.plugin.product)}."
            )
        if expected_sha256 not in (None, self.plugin.sha256):
            raise AzliteError(f"A worker's copy of {name} differs from the one here.")
        super().__init__(name, self.plugin.product)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.plugin.name, self.plugin.sha256)


def function_player(game: Game, function: Policy) -> Player:
    name = getattr(function, "__name__", type(function).__name__)
    return checked_player(game, name, "a Python function", _Function(name, function), {"search": "python"})


def plugin_player(game: Game, name: str) -> Player:
    """The player that `module:factory` makes. The factory returns a function of one position."""
    function = _PluginFunction(name)
    description = f"the Python player {function.plugin.describe()}"
    return checked_player(game, name, description, function, {"search": "python", **function.plugin.identity})
