import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mvjax import losses

VIEWS, N, K = 3, 10, 4
rngs = st.integers(0, 2**16).map(np.random.default_rng)
scales = st.sampled_from([0.1, 1.0, 10.0])


def neighborhood(x, present):
    z = (x * present[..., None]).sum(0)
    return losses.neighborhood_contrast(
        losses.cosine_similarity(losses.gram_matrix(z, z), z, z), jnp.eye(N, dtype=bool), 3
    )


def adjacency(x, present):
    z = x.mean(0)
    return losses.adjacency_reconstruction(losses.gram_matrix(z, z), present.T @ present / VIEWS)


EAGER = {
    "neighborhood": neighborhood,
    "adjacency": adjacency,
    "reconstruction": lambda x, present: losses.view_reconstruction(x, jnp.tanh(x), present[..., None] + 0 * x),
    "feature": lambda x, present: losses.feature_contrast(jax.nn.softmax(x), present),
    "cluster": lambda x, present: losses.cluster_contrast(jax.nn.softmax(x), present),
    "instance": lambda x, present: losses.instance_contrast(x, present, N // 2),
}
JITTED = {name: jax.jit(loss) for name, loss in EAGER.items()}
GRADIENTS = {name: jax.jit(jax.grad(loss)) for name, loss in EAGER.items()}
# There are three pairs of views.
BOUNDS = {
    "neighborhood": (np.log(3), np.log(N - 1)),
    "adjacency": (0, np.inf),
    "reconstruction": (0, np.inf),
    "feature": (-3 * 19 * np.log(K), 0),
    "cluster": (-VIEWS * np.log(K), 3 * (1 + np.log(2 * K - 1))),
    "instance": (0, np.log(N) + 4),
}
every_loss = pytest.mark.parametrize("name", EAGER)


def draw(rng, scale=1.0):
    present = rng.random((VIEWS, N)) < 0.8
    present[rng.integers(VIEWS, size=N), np.arange(N)] = True
    return scale * rng.standard_normal((VIEWS, N, K), np.float32), present.astype(np.float32)


@every_loss
@given(rngs)
def test_the_order_of_samples_and_views_does_not_matter(name, rng):
    x, present = draw(rng)
    half = rng.permutation(N // 2)
    order = np.ix_(rng.permutation(VIEWS), np.r_[half, half + N // 2] if name == "instance" else rng.permutation(N))
    chex.assert_trees_all_close(JITTED[name](x[order], present[order]), JITTED[name](x, present), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", ["neighborhood", "instance"])
@given(rngs)
def test_cosine_terms_ignore_the_scale_of_each_sample(name, rng):
    x, present = draw(rng)
    scaled = x * 10 ** rng.uniform(-2, 2, (N, 1)).astype(np.float32)
    chex.assert_trees_all_close(JITTED[name](scaled, present), JITTED[name](x, present), rtol=1e-4)


@every_loss
@given(rngs, scales)
def test_known_bounds(name, rng, scale):
    low, high = BOUNDS[name]
    assert low - 1e-4 <= JITTED[name](*draw(rng, scale)) <= high + 1e-4


@every_loss
@given(rngs, scales, st.sampled_from(["zero rows", "all zero", "empty cluster", "absent view"]))
def test_gradients_are_finite(name, rng, scale, flaw):
    x, present = draw(rng, scale)
    if flaw == "absent view":
        present[0] = 0
    elif flaw == "empty cluster":
        x[..., 0] = -rng.choice([30, 60, 200])
    else:
        x[:, : 3 if flaw == "zero rows" else N] = 0
    chex.assert_tree_all_finite((JITTED[name](x, present), GRADIENTS[name](x, present)))


@pytest.mark.parametrize("name", ["neighborhood", "feature", "cluster", "instance"])
def test_values_and_gradients_ask_for_full_precision_outside_a_training_step(name):
    program = jax.jit(jax.value_and_grad(EAGER[name])).lower(*draw(np.random.default_rng(0))).as_text()
    assert {"HIGHEST" in line for line in program.splitlines() if "stablehlo.dot_general" in line} == {True}


@every_loss
def test_jitted_equals_eager(name):
    batch = draw(np.random.default_rng(0))
    chex.assert_trees_all_close(JITTED[name](*batch), EAGER[name](*batch), rtol=1e-5)
