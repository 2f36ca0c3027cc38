"""The functional core."""

import dataclasses

import chex
import jax
import numpy as np
import pytest

from mvjax import LGMGC, VMCCD
from mvjax.methods import lgmgc, vmccd
from mvjax.ops.graphs import low_pass, propagation_matrix
from tests.planted import blobs, classes, layers, views

N = 24
SMALL = {"encoder_widths": (16,), "decoder_widths": (16,), "code_width": 8, "gate_width": 8}


def graph_step(config):
    rng, weights = np.random.default_rng(0), np.float32([0.3, 0.7])
    filtered = rng.standard_normal((2, N, 6), np.float32)
    state = lgmgc.init(lgmgc.starting_params(rng, filtered, weights, config), weights, N, config)
    rows, targets = np.arange(N), rng.random((N, N), np.float32)
    return state, filtered, lgmgc.Batch(rows, rows, rows[::-1] if config.positives == "fixed" else None, targets)


def view_step(config, n_views=3):
    rng = np.random.default_rng(0)
    present = np.arange(N)[:, None] % 5 != np.arange(n_views)
    data = vmccd.make_data(rng, rng.standard_normal((N, n_views, 6), np.float32), present, [6] * n_views)
    return vmccd.init(rng, data, 3, config), data, vmccd.Batch(np.arange(N), np.arange(N))


STEPS = {
    "LGMGC": (lgmgc.train_step, graph_step, lgmgc.Config(width=8)),
    "LGMGC.paper": (lgmgc.train_step, graph_step, dataclasses.replace(lgmgc.PAPER, width=8)),
    "VMCCD": (vmccd.train_step, view_step, vmccd.Config(**SMALL)),
    "VMCCD.paper": (vmccd.train_step, view_step, dataclasses.replace(vmccd.PAPER, **SMALL)),
}


def test_the_sampled_loss_is_the_exact_one_when_it_samples_everything():
    config = dataclasses.replace(lgmgc.PAPER, width=8)
    state, filtered, batch = jax.device_put(graph_step(config))
    rows, columns = np.random.default_rng(0).permuted([np.arange(N)] * 2, axis=1)
    sampled = lgmgc.Batch(rows, columns, None, batch.targets[rows][:, columns])
    exact = lgmgc.Batch(None, None, None, batch.targets)
    loss = jax.jit(jax.value_and_grad(lambda params, batch: lgmgc.loss(params, state, filtered, batch, config)[0]))
    chex.assert_trees_all_close(loss(state.params, sampled), loss(state.params, exact), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("name", ["LGMGC", pytest.param("VMCCD", marks=pytest.mark.slow)])
def test_a_jitted_step_equals_an_eager_one_and_lowers_the_loss(name):
    step, make, config = STEPS[name]
    state, data, batch = jax.device_put(make(config))
    stepped, terms = step(state, data, batch, config)
    with jax.disable_jit():
        eager, eager_terms = step(state, data, batch, config)
    chex.assert_trees_all_close((terms, stepped.optimizer), (eager_terms, eager.optimizer), rtol=1e-3, atol=1e-5)
    assert step(stepped, data, batch, config)[1]["total"] < terms["total"]


@pytest.mark.parametrize("config", [STEPS["VMCCD"][2], STEPS["VMCCD.paper"][2]], ids=["default", "paper"])
def test_a_code_depends_on_its_own_sample_and_the_views_that_it_has(config):
    state, data, _ = view_step(config)
    x, present = data.views[:N], data.present[:N]
    codes = vmccd.encode(state.params, state.batch_stats, x, present, config)

    changed = np.where(present[..., None], x, 99)
    changed[5:] = 7
    chex.assert_trees_all_close(vmccd.encode(*state[:2], changed, present, config)[:5], codes[:5], atol=1e-5)
    changed[:, 1] += 1
    assert not np.allclose(vmccd.encode(*state[:2], changed, present, config)[4, 0], codes[4, 0], atol=1e-7, rtol=0)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
@pytest.mark.parametrize("name", STEPS)
def test_the_steps_export_for_accelerators_at_full_precision(name, platform):
    step, make, config = STEPS[name]
    program = jax.export.export(step, platforms=[platform])(*make(config), config).mlir_module()
    products = [line for line in program.splitlines() if "stablehlo.dot_general" in line]
    assert products
    assert all("HIGHEST" in line for line in products)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
@pytest.mark.parametrize("degree", [3, 60])
def test_the_filter_exports_for_accelerators(platform, degree):
    matrix = propagation_matrix(layers(classes(200, 3), degree=degree)[0])
    exported = jax.export.export(low_pass, platforms=[platform])(matrix, np.ones((200, 4), np.float32), 2)
    assert exported.out_avals[0].shape == (200, 4)


def test_the_program_does_not_grow_with_the_number_of_views():
    config = STEPS["VMCCD"][2]
    lengths = [vmccd.train_step.lower(*view_step(config, count), config).as_text().count("\n") for count in (3, 12)]
    assert lengths[1] <= 1.02 * lengths[0]


@pytest.mark.parametrize("method", [lgmgc, vmccd])
def test_one_trace_per_fit_and_no_compilation_on_a_refit_with_other_options_outside_training(
    method, monkeypatch, caplog
):
    traces, loss = [], method.loss
    monkeypatch.setattr(method.core, "loss", lambda *arguments: traces.append(1) or loss(*arguments))
    truth = classes(90, 3)

    def fit(seed, **options):
        options |= {"random_state": seed, "epochs": 3, "learning_rate": 0.00123}
        if method is vmccd:
            return VMCCD(3, fallback=False, **options).fit(views(truth))
        return LGMGC(3, **options).fit(blobs(truth), graphs=layers(truth))

    fit(0)
    with jax.log_compiles():
        fit(1, merge=False, max_samples=5000, verbose=True, preprocessing={})
    assert len(traces) == 1
    assert [record for record in caplog.records if "ompil" in record.getMessage()] == []
