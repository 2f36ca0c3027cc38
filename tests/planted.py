"""Small inputs with known clusters."""

import numpy as np
import scipy.sparse as sp

import mvjax


def classes(n, k, seed=0):
    return np.random.default_rng(seed).permutation(np.arange(n) % k)


def blobs(labels, width=20, noise=1.0, seed=0):
    rng = np.random.default_rng([seed, 1])
    return rng.standard_normal((labels.max() + 1, width))[labels] + noise * rng.standard_normal((len(labels), width))


def views(labels, noise=1.0):
    return [blobs(labels, 20, noise, 1), blobs(labels, 30, noise, 2)]


def layer(labels, degree=12, inside=0.8, seed=0):
    rng = np.random.default_rng([seed, 2])
    same = labels[:, None] == labels
    chance = degree * (inside * same / same.sum(1) + (1 - inside) / len(labels))
    upper = np.triu(rng.random(same.shape) < chance, 1)
    return sp.csr_array((upper | upper.T).astype(np.float32))


def layers(labels, count=2, **keywords):
    return [layer(labels, seed=seed, **keywords) for seed in range(count)]


def ari(truth, labels):
    return mvjax.metrics.score(truth, labels)["ari"]


def nmi(truth, labels):
    return mvjax.metrics.score(truth, labels)["nmi"]
