import pickle
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
import torch
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from azlite.compiler.vectors import store
from azlite.contract.features import HALF_SLOTS, SLOTS
from azlite.contract.mechanics import load_position
from azlite.drop7.notation import parse_board
from azlite.games.drop7.features import CODES, encode
from azlite.network.evaluator import (
    EMBEDDING_UNIT,
    embed,
    first_layer,
    new_evaluator,
    policy_logits,
    read_values,
    second_layer,
    take_state,
)
from azlite.network.finding import find_network
from azlite.network.shape import Shape
from azlite.network.torch_network import TorchNetwork
from azlite.network.weights import FORMAT, Network, load_network, save_network
from azlite.runtime.errors import AzliteError
from azlite.training.replay import count_groups, make_batch
from azlite.training.targets import sample_type
from tests import slow_drop7
from tests.runs import tiny_config, train
from tests.samples import HARDCORE, champion, played_positions


@njit
def compiled_codes(codes, board, rise):
    early, late = encode(board, rise)
    store(codes, 0, early)
    store(codes, HALF_SLOTS, late)


@njit
def evaluate_all(evaluator, positions, symmetry, summary, values, logits):
    game = evaluator.game
    for index in range(len(positions)):
        state, event = load_position(game, positions[index])
        state, event = game.mirror_position(state, event, symmetry)
        stage = game.find_stage(state)
        embed(evaluator, take_state(evaluator, state))
        first_layer(evaluator, stage, summary)
        second_layer(evaluator, stage, summary)
        store(values, 8 * index, read_values(evaluator, stage, summary))
        store(logits, 8 * index, policy_logits(evaluator, stage, event, summary))


def compiled_outputs(network, positions, reflected=False):
    values, logits = np.zeros((2, len(positions), 8), np.float32)
    evaluator, summary = new_evaluator(HARDCORE, network.compiled), np.zeros(network.shape.body, np.int16)
    evaluate_all(evaluator, np.ascontiguousarray(positions), int(reflected), summary, values, logits)
    return values, logits[:, :7]


def grouped_samples(count=20):
    positions = played_positions()
    groups = 7 * (positions["rise"] - 1) + positions["next_disc"] - 1
    samples = np.zeros((count_groups(HARDCORE), count), sample_type(HARDCORE))
    for group in range(len(samples)):
        samples[["board", "next_disc", "rise"]][group] = positions[groups == group][:count]
    samples["policy"] = 1
    return samples


def codes_of(samples):
    return torch.from_numpy(make_batch(HARDCORE, samples).inputs)


def random_model(width, body=32):
    """Unlike a new model, it has no parameter that is zero."""
    torch.manual_seed(width)
    model = TorchNetwork(HARDCORE, Shape(width, body))
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.02 * torch.randn_like(parameter)
    return model


def champion_model():
    model = TorchNetwork(HARDCORE, champion().shape)
    model.adopt(champion().parameters)
    return model


def test_a_widened_network_starts_with_the_same_answers():
    narrow, wide = random_model(128), TorchNetwork(HARDCORE, Shape(384))
    wide.adopt(narrow.export())
    codes = codes_of(grouped_samples(4))
    for expected, found in zip(narrow(codes), wide(codes), strict=True):
        torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)
    wide(codes).values.sum().backward()
    assert wide.first.shared.grad[:, 64:].abs().mean() > 0


def slow_codes(text, rise):
    columns, codes = slow_drop7.from_text(text), np.zeros((2, 8, 8), np.uint8)
    for column, stack in enumerate(columns):
        for row, digit in enumerate(stack):
            codes[:, column, row] = (
                8 * digit + len(stack),
                8 * digit + len(slow_drop7.row_run(columns, column, row)),
            )
        landing = len(stack)
        codes[0, column, landing] = rise
        if landing < 7:
            after = [[*each, 8] if index == column else each for index, each in enumerate(columns)]
            ripened = slow_drop7.ripe(after)
            touched = set().union(*(slow_drop7.neighbours(*cell) for cell in ripened))
            hits = sum(0 <= c < 7 and 0 <= r < len(columns[c]) and columns[c][r] >= 8 for c, r in touched)
            effect = 1 + min(hits, 2) + 3 * (len(ripened) > 1) if ripened else 0
            codes[1, column, landing] = 8 * (10 + effect) + len(slow_drop7.row_run(after, column, landing))
    return codes.ravel()


@given(slow_drop7.resting_boards(), st.integers(1, 5))
def test_features_match_the_slow_model_and_all_have_embeddings(text, rise):
    codes = np.zeros(SLOTS, np.uint8)
    compiled_codes(codes, parse_board(text), rise)
    assert codes.tolist() == slow_codes(text, rise).tolist()
    assert np.isin((np.arange(SLOTS) * CODES + codes)[codes > 0], HARDCORE.features.features).all()


@pytest.mark.parametrize(
    "make_model",
    [
        lambda: random_model(128),
        lambda: random_model(384),
        lambda: random_model(128, body=64),
        lambda: random_model(256, body=128),
        champion_model,
    ],
)
def test_the_evaluator_agrees_with_torch(make_model):
    model, samples = make_model(), grouped_samples()
    with torch.no_grad():
        for _ in range(60):  # Until the running means are this batch's.
            expected = model(codes_of(samples))
    values, logits = compiled_outputs(Network(HARDCORE, model.export(), {}), samples.ravel())
    value_errors = np.abs(values - expected.values.sigmoid().mT.reshape(-1, 8).numpy())
    logit_errors = np.abs(logits - expected.policy.mT.reshape(-1, 7).numpy())
    assert values.std() > 0.002
    assert value_errors.mean() < 2e-4 and value_errors.max() < 4e-3
    assert logit_errors.mean() < 0.01 and logit_errors.max() < 0.2


def with_embeddings(network, embeddings):
    return replace(network, parameters={**network.parameters, "embeddings": embeddings.astype(np.float32)})


def test_eight_bits_lose_nothing_of_embeddings_that_they_can_hold():
    network, generator = Network(HARDCORE, random_model(256).export(), {}), np.random.default_rng(0)
    own_factors, steps = HARDCORE.features.factors_of[:, 0], generator.integers(1, 6, 128)
    numbers = np.zeros(network.parameters["embeddings"].shape)
    numbers[own_factors] = generator.integers(-20, 21, (len(own_factors), 128))
    numbers[own_factors[0]] = generator.choice([-127, 127], 128)
    network = with_embeddings(network, numbers * steps / EMBEDDING_UNIT)
    coarse = replace(network, bits=8)
    assert 2 * coarse.compiled.table.nbytes == network.compiled.table.nbytes
    np.testing.assert_equal(*(compiled_outputs(each, played_positions()) for each in (network, coarse)))


def test_eight_bits_barely_move_the_champions_values():
    fine, coarse = (
        compiled_outputs(replace(champion(), bits=bits), played_positions())[0] for bits in (16, 8)
    )
    assert 0 < (fine - coarse).std() < 0.02 * fine.std()


def test_a_reflected_board_gets_exactly_the_reflected_answer():
    values, logits = compiled_outputs(champion(), played_positions())
    other_values, other_logits = compiled_outputs(champion(), played_positions(), reflected=True)
    assert np.array_equal(values, other_values)
    assert np.array_equal(logits, other_logits[:, ::-1])
    assert not np.array_equal(logits, other_logits)


def test_values_do_not_depend_on_the_boards_seen_before():
    order = np.random.default_rng(0).permutation(len(played_positions()))
    in_turn, _ = compiled_outputs(champion(), played_positions())
    shuffled, _ = compiled_outputs(champion(), played_positions()[order])
    assert np.array_equal(in_turn[order], shuffled)


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "réseau à moi" / "net.safetensors"
    save_network(Network(HARDCORE, champion().parameters, {"moves": 5}), path)
    return path


def test_weights_come_back_whole(saved):
    network = load_network(find_network(str(saved.parent)))
    assert (network.sha256, network.provenance) == (champion().sha256, {"moves": 5})


def test_the_bits_are_saved_and_make_another_network(tmp_path):
    networks = [replace(champion(), bits=bits) for bits in (8, 16)]
    assert networks[0].identity != networks[1].identity
    for network in networks:
        save_network(network, tmp_path / "net.safetensors")
        for copy in load_network(tmp_path / "net.safetensors"), pickle.loads(pickle.dumps(network)):
            assert (copy.shape, copy.identity) == (network.shape, network.identity)


def test_a_body_is_trained_saved_and_kept_by_a_run_that_starts_from_it(tmp_path):
    train(tiny_config(network__width=128, network__body=64, budget__moves=2000), tmp_path / "first")
    assert load_network(tmp_path / "first/net.safetensors").shape == Shape(128, 64, bits=8)
    onwards = {"network__init": str(tmp_path / "first"), "budget__moves": 2000}
    assert train(tiny_config(**onwards), tmp_path / "second").network().shape == Shape(128, 64, bits=8)
    with pytest.raises(AzliteError, match=r"network\.body is 32, but that of .* is 64"):
        train(tiny_config(**onwards, network__body=32), tmp_path / "third")


class _Trap:
    def __reduce__(self):
        return pytest.fail, ("Loading a file ran its code.",)


def _flip_a_bit(data):
    return data[:-1000] + bytes([data[-1000] ^ 1]) + data[-999:]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "not a whole azlite-network file"),
        (lambda data: data[: len(data) // 2], "not a whole azlite-network file"),
        (lambda data: pickle.dumps(_Trap()), "not a whole azlite-network file"),
        (_flip_a_bit, "checksum"),
        (lambda data: safetensors.numpy.save({"weight": np.ones(3)}), "not an azlite-network file"),
        (lambda data: data.replace(b'"version\\": 1', b'"version\\": 9'), "format version 9"),
        (lambda data: data.replace(b"hardcore", b"softcore"), "rules"),
        (lambda data: data.replace(b"mirrored-sparse", b"mirrored-sparsE"), "unknown architecture"),
    ],
)
def test_a_damaged_file_is_an_error_that_names_it(saved, damage, cause):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(AzliteError, match=cause) as error:
        load_network(saved)
    assert str(saved) in str(error.value)


@pytest.mark.parametrize(("bias", "cause"), [(np.full((5, 16), np.nan), "finite"), (np.zeros(3), "damaged")])
def test_unusable_weights_are_refused(saved, bias, cause):
    arrays, notes = FORMAT.read(saved)
    FORMAT.under(HARDCORE.rules).write(
        saved, {**arrays, "first.bias": bias.astype(np.float32)}, {"architecture": notes["architecture"]}
    )
    with pytest.raises(AzliteError, match=cause):
        load_network(saved)


@pytest.mark.parametrize("name", ["missing.safetensors", "latest", ".", ""])
def test_a_missing_network_is_never_replaced_by_another(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(AzliteError, match="There is no"):
        find_network(name)
