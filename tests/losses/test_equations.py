"""Every loss against a float64 transcription of its equation, in value and gradient."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit, softmax

from mvjax import losses

RNG = np.random.default_rng(0)
N, VIEWS, K = 8, 3, 4


def agrees(ours, plain, x):
    value, gradient = jax.jit(jax.value_and_grad(ours))(x.astype(np.float32))
    expected = approx_fprime(x.ravel(), lambda flat: plain(flat.reshape(x.shape))).reshape(x.shape)
    np.testing.assert_allclose(value, plain(x), rtol=1e-5)
    np.testing.assert_allclose(gradient, expected, rtol=2e-3, atol=2e-5)


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def entropy(p):
    return -(p * np.log(p)).sum()


def test_adjacency_reconstruction_is_eq_10():
    layers, weights = RNG.random((2, N, N)) < 0.3, np.array([0.7, 0.3])

    def plain(z):
        guess = expit(z @ z.T)
        return sum(
            t * -(a * np.log(guess) + ~a * np.log(1 - guess)).mean() for t, a in zip(weights, layers, strict=True)
        )

    targets = np.tensordot(weights, layers, 1)
    agrees(lambda z: losses.adjacency_reconstruction(losses.gram_matrix(z, z), targets), plain, RNG.normal(size=(N, 3)))


@pytest.mark.parametrize("temperature", [1.0, 0.5])
@pytest.mark.parametrize("given", [False, True])
def test_neighborhood_contrast_is_eq_11(temperature, given):
    def plain(z):
        terms = []
        for i in range(N):
            similar = {j: np.exp(cosine(z[i], z[j]) / temperature) for j in range(N) if j != i}
            positives = [(i + 1) % N] if given else sorted(similar, key=similar.get)[-3:]
            terms += [-np.log(similar[j] / sum(similar.values())) for j in positives]
        return np.mean(terms)

    def ours(z):
        similarity = losses.cosine_similarity(losses.gram_matrix(z, z), z, z)
        positives = similarity[np.arange(N), np.roll(np.arange(N), -1)][:, None] if given else 3
        return losses.neighborhood_contrast(similarity, np.eye(N, dtype=bool), positives, temperature)

    agrees(ours, plain, RNG.normal(size=(N, 3)))


def test_view_reconstruction_is_eq_6_over_what_was_observed():
    views, observed = RNG.normal(size=(VIEWS, N, 5)), RNG.random((VIEWS, N, 5)) < 0.7

    def plain(decoded):
        return sum(((decoded[v] - views[v])[observed[v]] ** 2).mean() for v in range(VIEWS))

    agrees(lambda x: losses.view_reconstruction(x, views, 1.0 * observed), plain, RNG.normal(size=views.shape))


@pytest.fixture(params=["complete", "gaps and partners"])
def batch(request):
    """Which samples have which views, and how far on a sample's partner is."""
    present = np.ones((VIEWS, N), bool)
    if request.param != "complete":
        present[[0, 1, 1], [0, 2, 5]] = False
    return present, 0 if present.all() else N // 2


def test_feature_contrast_is_eq_7(batch):
    present, shift = batch

    def plain(logits):
        z, total = softmax(logits, axis=2), 0
        for v, w in itertools.combinations(range(VIEWS), 2):
            pairs = [(i, (i + shift) % N) for i in range(N)]
            joint = np.mean([np.outer(z[v, i], z[w, j]) for i, j in pairs if present[v, i] and present[w, j]], axis=0)
            joint = (joint + joint.T) / 2
            information = (joint * np.log(joint / np.outer(joint.sum(1), joint.sum(0)))).sum()
            total += information + 9 * (entropy(joint.sum(1)) + entropy(joint.sum(0)))
        return -total

    logits = 2 * RNG.normal(size=(VIEWS, N, K))
    agrees(lambda x: losses.feature_contrast(jax.nn.softmax(x), 1.0 * present, shift=shift), plain, logits)


def test_cluster_contrast_is_eqs_9_to_14(batch):
    present, shift = batch

    def plain(logits):
        q = np.zeros_like(logits)
        for v in range(VIEWS):
            h = softmax(logits[v, present[v]], axis=1)
            q[v, present[v]] = h**2 / h.sum(0) / (h**2 / h.sum(0)).sum(1, keepdims=True)
        contrast = 0
        for v, w in itertools.permutations(range(VIEWS), 2):
            own, other = q[v].T, np.roll(q[w], shift, axis=0).T
            for k in range(K):
                total = sum(np.exp(cosine(own[j], own[k])) for j in range(K) if j != k)
                total += sum(np.exp(cosine(other[j], own[k])) for j in range(K))
                contrast -= np.log(np.exp(cosine(own[k], other[k])) / total) / K / 2
        return contrast - 0.5 * sum(entropy(q[v, present[v]].mean(0)) for v in range(VIEWS))

    logits = RNG.normal(size=(VIEWS, N, K))
    agrees(lambda x: losses.cluster_contrast(jax.nn.softmax(x), 1.0 * present, 0.5, shift=shift), plain, logits)


def test_instance_contrast_picks_out_the_partner(batch):
    present = batch[0]

    def plain(hidden):
        def key(v, i):
            having = np.flatnonzero(present[:, i])
            return sum((0.5 if w == v else 1) * hidden[w, i] / np.linalg.norm(hidden[w, i]) for w in having)

        terms = []
        for v, i in np.argwhere(present):
            similar = [np.exp(cosine(hidden[v, i], key(v, j)) / 0.3) for j in range(N)]
            terms.append(-np.log(similar[(i + N // 2) % N] / sum(similar)))
        return np.mean(terms)

    agrees(
        lambda x: losses.instance_contrast(x, jnp.float32(present), N // 2, 0.3), plain, RNG.normal(size=(VIEWS, N, K))
    )
