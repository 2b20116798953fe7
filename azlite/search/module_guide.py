"""A user's torch module as a guide. Nothing imports this until a user's own code has imported torch."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from azlite.drop7.board import SIZE
from azlite.network.weights import Network
from azlite.runtime.errors import AzliteError
from azlite.runtime.plugins import Plugin, user_code
from azlite.search.python_guide import PythonGuide


def module_guide(plugin: Plugin, weights: Network | None) -> PythonGuide:
    """The guide takes the plugin's module for its own. With no `weights`, it keeps those that it has."""
    module = plugin.product.eval()
    if weights is not None:
        adopt_weights(plugin.name, module, weights.parameters)
    evaluate = partial(_evaluate, plugin.name, module)
    return PythonGuide(plugin.name, plugin.sha256, evaluate, weights or Network(export_weights(module), {}))


def call_module(name: str, module: nn.Module, boards: Tensor, rises: Tensor) -> tuple[Tensor, Tensor]:
    """The logits of the policy and of the values, checked."""
    with user_code(name):
        heads = module(boards.long(), rises.long())
    wanted = [(len(boards), SIZE, SIZE), (len(boards), 1 + SIZE)]
    shapes = [
        tuple(head.shape) if isinstance(head, Tensor) else type(head).__name__
        for head in (heads if isinstance(heads, tuple | list) else [heads])
    ]
    if shapes != wanted:
        raise AzliteError(f"{name} must return policy and value logits of shapes {wanted}, not {shapes}.")
    return heads[0].float(), heads[1].float()


def export_weights(module: nn.Module) -> dict[str, np.ndarray]:
    """numpy has no bfloat16, so all floats are stored as float32."""
    return {
        name: (tensor.float() if tensor.is_floating_point() else tensor).numpy(force=True).copy()
        for name, tensor in module.state_dict().items()
    }


def adopt_weights(name: str, module: nn.Module, parameters: Mapping[str, np.ndarray]) -> None:
    try:
        module.load_state_dict({key: torch.tensor(array) for key, array in parameters.items()})
    except RuntimeError as error:
        raise AzliteError(f"The weights do not fit {name}. {str(error).splitlines()[1].strip()}") from error


def _evaluate(name: str, module: nn.Module, boards: np.ndarray, rises: np.ndarray) -> tuple[np.ndarray, ...]:
    device = next(module.parameters(), torch.zeros(0)).device
    with torch.inference_mode():
        inputs = (torch.from_numpy(array).to(device) for array in (boards, rises))
        policy, values = call_module(name, module, *inputs)
        return policy.softmax(2).numpy(force=True), values.sigmoid().numpy(force=True)
