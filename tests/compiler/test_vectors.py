import numpy as np
from numba import njit

from azlite.compiler.vectors import argmax, exp, load, multiply_pairs, softmax, store, sum_groups

RANDOM = np.random.default_rng(0)


def test_exp_softmax_and_argmax_agree_with_numpy():
    @njit
    def compute(logits, lanes, results):
        store(results, 0, exp(load(logits, 0, 8)))
        store(results, 8, softmax(load(logits, 0, 8), lanes))
        return argmax(load(logits, 0, 8))

    for lanes in range(1, 256):
        logits, results = RANDOM.normal(0, 8, 8).round(1).astype(np.float32), np.zeros((2, 8), np.float32)
        assert compute(logits, lanes, results) == logits.argmax()
        weights = np.exp(logits.astype(float))
        included = weights * (lanes >> np.arange(8) & 1)
        np.testing.assert_allclose(results, [weights, included / included.sum()], rtol=2e-5)


def test_pair_products_agree_with_numpy():
    compute = njit(lambda pair, weights, out: store(out, 0, multiply_pairs(load(pair, 0, 2), weights, 0, 16)))
    for _ in range(20):
        pair, weights = (RANDOM.integers(-32767, 32768, shape, np.int16) for shape in (2, (16, 2)))
        products = np.zeros(16, np.int32)
        compute(pair, weights, products)
        assert products.tolist() == (weights.astype(int) @ pair).tolist()


def test_grouped_pair_products_are_a_matrix_product():
    @njit
    def compute(inputs, weights, products):
        store(products, 0, sum_groups(multiply_pairs(load(inputs, 0, 8), weights, 0, 64), 16))

    inputs, weights = (RANDOM.integers(-9999, 9999, shape, np.int16) for shape in (8, (16, 8)))
    products = np.zeros(16, np.int32)
    compute(inputs, weights, products)
    assert products.tolist() == (weights.astype(int) @ inputs).tolist()
