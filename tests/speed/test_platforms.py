"""Programs are right for the platform that they are compiled for, whichever one traces them."""

import functools
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxraman import losses
from jaxraman._runtime import cpu
from jaxraman._runtime.placement import as_accelerator
from jaxraman.methods import METHODS
from jaxraman.networks.scdc import ENCODERS, ConvEncoder
from jaxraman.training import Job, step
from jaxraman.training.devices import Layout
from jaxraman.training.loop import program_for
from tests.comparison.small import SMALL

ACCELERATORS = ("cuda", "tpu")
POINTS = 150
X = np.random.default_rng(0).normal(size=(5, POINTS)).astype(np.float32)
SETTINGS = {name: entry.load()(**SMALL.get(name, {})) for name, entry in METHODS.items()}
NETWORKS = {name: method.network(8) for name, method in SETTINGS.items()} | {
    encoder: SETTINGS["scdc"].replace(encoder=encoder).network(8) for encoder in ENCODERS
}


def lowered(function, platform, *arguments):
    return jax.jit(function).trace(*arguments).lower(lowering_platforms=(platform,)).as_text()


@functools.cache
def shapes_of(network):
    return jax.eval_shape(network.init, jax.random.key(0), X)


@functools.cache
def exported(network):
    batch = jax.ShapeDtypeStruct(jax.export.symbolic_shape(f"n, {POINTS}"), np.float32)
    program = jax.jit(lambda variables, x: jax.tree.leaves(network.apply(variables, x)))
    return jax.export.export(program, platforms=("cpu", *ACCELERATORS))(shapes_of(network), batch)


@pytest.mark.parametrize("name", NETWORKS)
def test_every_network_predicts_for_any_batch_and_platform(name):
    assert {str(output.shape[0]) for output in exported(NETWORKS[name]).out_avals} == {"n"}


@pytest.mark.parametrize("name", ["conv", "windows", "ramannet"])
def test_an_exported_network_has_the_same_outputs_and_input_gradient(name):
    network, rng = NETWORKS[name], np.random.default_rng(0)
    variables = jax.tree.map(lambda leaf: rng.uniform(-0.1, 0.1, leaf.shape), shapes_of(network))
    variables["batch_stats"] = jax.tree.map(np.abs, variables["batch_stats"])
    variables = jax.tree.map(np.float32, variables)

    def answers(apply):
        total = jax.value_and_grad(lambda variables, x: (apply(variables, x)[1] ** 2).sum(), argnums=1)
        return jax.jit(total)(variables, X)

    for found, expected in zip(answers(exported(network).call), answers(network.apply), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize("name", SETTINGS)
def test_every_method_lowers_its_stacked_training_for_accelerators(name):
    method, layout = SETTINGS[name], Layout(tuple(jax.devices()[:1]), per_device=2)
    data = method.training_set(X, np.arange(len(X)) % 2, 2, np.array([[0, 1], [2, 3]]))
    jobs = [Job(method, data, seed) for seed in range(2)]
    with as_accelerator():
        program = program_for(jobs, layout, "auto")
    inputs = layout.place([job.inputs() for job in jobs])
    carry = layout.compile(step.start).eval_shape(program, *inputs)
    traced = layout.compile(step.advance).trace(program, *inputs, carry)
    text = traced.lower(lowering_platforms=ACCELERATORS).as_text()
    assert ("xbf16>" in text) == method.tolerates_bfloat16
    assert "xf64>" not in text and "custom_call" not in text


def test_only_a_cpu_gets_the_cpus_shortcuts():
    encoder = ConvEncoder(16)
    for function, arguments in [(cpu.stored, [X]), (encoder.apply, [shapes_of(encoder), X])]:
        fenced = [name for name in ("cpu", *ACCELERATORS) if "while" in lowered(function, name, *arguments)]
        assert fenced == ["cpu"]


@pytest.mark.parametrize(
    "loss",
    [
        lambda x: losses.embedding_contrast(x, 2 * x, 0.2),
        lambda x: losses.category_contrast(x, 2 * x, 0.2),
        lambda x: losses.semi_hard_triplet(x, jnp.arange(len(x)) % 2),
    ],
)
def test_no_accelerator_rounds_the_products_behind_a_distance(loss):
    for platform in ACCELERATORS:
        products = re.findall(r"stablehlo\.dot_general.*", lowered(jax.value_and_grad(loss), platform, X))
        assert len(products) >= 2 and all("[HIGHEST, HIGHEST]" in product for product in products)
