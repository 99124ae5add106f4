"""Every network in training, in float64 NumPy. Only the weights' names and layouts are jaxraman's."""

import functools

import jax
import numpy as np
from scipy.special import expit

SELU_SCALE, SELU_ALPHA = 1.0507, 1.6733


@functools.cache
def draws(sampler, shape):
    """The random numbers that both sides use, for dropout and the VAE's code."""
    with jax.ensure_compile_time_eval():
        return np.asarray(sampler(jax.random.key(0), shape), float)


def linear(w, x):
    return x @ w["kernel"] + w.get("bias", 0)


def relu(x, slope=0):
    return np.where(x > 0, x, slope * x)


def batch_norm(w, x):
    axes = tuple(range(x.ndim - 1))
    return w["scale"] * (x - x.mean(axes)) / np.sqrt(x.var(axes) + 1e-5) + w["bias"]


def dropout(x, rate):
    return x * (draws(jax.random.uniform, x.shape) >= rate) / (1 - rate)


def convolve(w, x, taps, stride=1):
    padded = np.pad(x, [(0, 0), (taps // 2, taps // 2), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, taps, axis=1)[:, ::stride]
    return np.einsum("npct,tcf->npf", windows, w["taps"]["kernel"].reshape(taps, x.shape[2], -1))


def flat(x):
    return x.reshape(len(x), -1)


def conv_blocks(w, x, blocks, pool):
    x = x[..., None]
    for block in range(blocks):
        x = relu(batch_norm(w[f"norm{block}"], convolve(w[f"conv{block}"], x, 7)))
        x = np.maximum.reduceat(x, range(0, x.shape[1], pool), axis=1)
    return flat(x)


def encoder(w, x):
    return conv_blocks(w["encoder"], x, 3, 4)


def scdc(w, x):
    features = encoder(w, x)
    return [linear(w[h], relu(linear(w[f"{h}_hidden"], features))) for h in ("embedding", "category")]


def simclr(w, x):
    return linear(w["projection"], relu(linear(w["hidden"], encoder(w, x))))


def vae(w, x):
    hidden = relu(linear(w["hidden"], encoder(w, x)))
    mean, deviation = (
        linear(w["embedding"], hidden),
        np.exp(5 * np.tanh(linear(w["log_variance"], hidden) / 10)),
    )
    code = mean + deviation * draws(jax.random.normal, mean.shape)
    return mean, deviation, linear(w["reconstruction"], relu(linear(w["decoder"], code)))


def ramannet(w, x):
    def activated(layer, x, rate):
        return dropout(relu(batch_norm(w[f"norm{layer}"], x), 0.3), rate)

    layers = zip(range(0, x.shape[1] - 50, 25), w["windows"]["kernel"], w["windows"]["bias"], strict=True)
    x = np.hstack([x[:, start : start + 50] @ kernel + bias for start, kernel, bias in layers])
    embedding = linear(w["embedding"], activated(1, linear(w["summary"], activated(0, x, 0.5)), 0.4))
    return embedding, linear(w["category"], activated(2, embedding, 0.25))


def gnne(w, x):
    kept, floor = 0.9, -SELU_SCALE * SELU_ALPHA
    for layer in ("hidden0", "hidden1"):
        x = linear(w[layer], x)
        x = SELU_SCALE * np.where(x > 0, x, SELU_ALPHA * np.expm1(x))
        x = np.where(draws(jax.random.uniform, x.shape) >= 1 - kept, x, floor)
        x = (x - (1 - kept) * floor) / np.sqrt(kept + floor**2 * kept * (1 - kept))
    return linear(w["embedding"], x)


def cnn(w, x):
    return linear(w["category"], conv_blocks(w, x, 4, 3))


def lstm(w, x, layers=2):
    sequence = list(x.reshape(len(x), -1, 16).swapaxes(0, 1))
    for cell in (w[f"lstm{layer}"] for layer in range(layers)):
        state = memory = np.zeros((len(x), len(cell["hi"]["bias"])))
        for time, given in enumerate(sequence):
            i, f, g, o = (
                linear(cell[f"i{gate}"], given) + linear(cell[f"h{gate}"], state) for gate in "ifgo"
            )
            memory = expit(f) * memory + expit(i) * np.tanh(g)
            state = sequence[time] = expit(o) * np.tanh(memory)
    return linear(w["category"], np.mean(sequence, axis=0))


def normalised(w, x, taps, stride=1):
    return batch_norm(w["norm"], convolve(w["conv"], x, taps, stride))


def resnet(w, x):
    """One stage, of stride 2."""
    x = relu(normalised(w["stem"], x[..., None], 5))
    for block, stride in ((w["stage0a"], 2), (w["stage0b"], 1)):
        shortcut = normalised(block["shortcut"], x, 1, stride) if stride > 1 else x
        x = relu(shortcut + normalised(block["second"], relu(normalised(block["first"], x, 5, stride)), 5))
    return linear(w["category"], flat(x))


def sanet(w, x):
    """One block, of two branches."""
    block = w["block0"]
    x = np.concatenate([normalised(block[f"scale{taps}"], x[..., None], taps, 2) for taps in (3, 5)], axis=2)
    gate = expit(linear(block["gate"], relu(linear(block["squeeze"], x.mean(axis=1)))))
    x = relu(normalised(block["merge"], x, 1) * gate[:, None])
    return linear(w["category"], dropout(flat(normalised(w["head"], x, 1)), 0.5))
