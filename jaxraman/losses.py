"""The papers' losses as pure array functions. A label of -1 marks a row that has none.

Every function has finite gradients on duplicate rows, zero rows and a batch of one class.
"""

import chex
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

_TINY = 1e-12


def unit_length(vectors: Array) -> Array:
    """Each row divided by its norm; a zero row stays zero."""
    return vectors * jax.lax.rsqrt(jnp.sum(vectors**2, axis=-1, keepdims=True) + _TINY)


def _products(rows: Array) -> Array:
    # A GPU or TPU would round the factors to TF32 or bfloat16, which swamps the distance between near rows.
    return jnp.matmul(rows, rows.T, precision="highest")


def cross_entropy(logits: Array, labels: Array) -> Array:
    """Mean cross-entropy over the batch, in which an unlabelled row adds zero (SCDC Eq. 2 and 11).

    Args:
        logits: ``(batch, classes)``.
        labels: ``(batch,)`` class indices.
    """
    return log_loss(jax.nn.log_softmax(logits), labels)


def log_loss(log_probabilities: Array, labels: Array) -> Array:
    """`cross_entropy`, for logits that are already normalised."""
    chex.assert_shape(labels, log_probabilities.shape[:1])
    chosen = labels[:, None] == jnp.arange(log_probabilities.shape[1])
    return -jnp.sum(chosen * log_probabilities) / max(len(labels), 1)


def pseudo_labels(probabilities: Array, threshold: ArrayLike) -> Array:
    """The likeliest class of each row, or -1 where its probability is below `threshold` (SCDC Eq. 8)."""
    chex.assert_rank(probabilities, 2)
    return jnp.where(probabilities.max(axis=1) >= threshold, probabilities.argmax(axis=1), -1)


def embedding_contrast(
    weak: Array, strong: Array, temperature: ArrayLike, labels: Array | None = None
) -> Array:
    """NT-Xent between two views, summed over both directions (SCDC Eq. 3-4; with `labels`, Eq. 9-10).

    Args:
        weak: ``(batch, features)`` embeddings of one view.
        strong: the same spectra's other view.
        temperature: divides the cosine similarities; below 0.03, far pairs underflow.
        labels: ``(batch,)`` pseudo-labels; views that share one count as positives too.

    >>> views = jnp.eye(2)
    >>> round(float(embedding_contrast(views, views, temperature=0.2)), 3)
    0.027
    """
    chex.assert_rank(weak, 2)
    chex.assert_equal_shape([weak, strong])
    identity = jnp.arange(len(weak))
    if labels is not None:
        identity = jnp.where(labels >= 0, labels + len(weak), identity)
    return _contrast(weak, strong, identity, jnp.ones(len(weak), bool), temperature)


def category_contrast(weak: Array, strong: Array, temperature: ArrayLike, used: Array | None = None) -> Array:
    """NT-Xent between the columns of two views' class probabilities (SCDC Eq. 5-6, less the entropy).

    Args:
        weak: ``(batch, classes)`` probabilities of one view.
        strong: the same spectra's other view.
        temperature: divides the cosine similarities.
        used: ``(classes,)``; False for a column that only pads the array.
    """
    chex.assert_rank(weak, 2)
    chex.assert_equal_shape([weak, strong])
    columns = weak.shape[1]
    used = jnp.ones(columns, bool) if used is None else used
    return _contrast(weak.T, strong.T, jnp.arange(columns), used, temperature)


def _contrast(first: Array, second: Array, identity: Array, used: Array, temperature: ArrayLike) -> Array:
    views = unit_length(jnp.concatenate([first, second]))
    identity, used = jnp.tile(identity, 2), jnp.tile(used, 2)
    # Cosines are at most 1, so shifting by that replaces the usual search for each row's maximum.
    affinity = jnp.exp((_products(views) - 1) / temperature) * (used & ~jnp.eye(len(views), dtype=bool))
    positive = jnp.sum(affinity * (identity[:, None] == identity), axis=1)
    floor = 1e-30
    each = jnp.log(affinity.sum(axis=1) + floor) - jnp.log(positive + floor)
    return 2 * jnp.sum(each * used) / used.sum()


def class_entropy(probabilities: Array, sizes: ArrayLike = 1.0) -> Array:
    """Entropy of the classes' shares of a batch (SCDC Eq. 7, normalised).

    Args:
        probabilities: ``(batch, classes)``.
        sizes: the classes' expected relative sizes, at which the result is greatest.
    """
    chex.assert_rank(probabilities, 2)
    shares = probabilities.mean(axis=0)
    return -jnp.sum(shares * jnp.log(shares / sizes + _TINY))


def semi_hard_triplet(embeddings: Array, labels: Array, margin: ArrayLike = 1.0) -> Array:
    """FaceNet's triplet loss on Euclidean distances, averaged over the pairs of one class.

    Each pair meets the nearest negative that is farther than the positive, or failing that the farthest.

    Args:
        embeddings: ``(batch, features)``.
        labels: ``(batch,)`` class indices.
        margin: how much farther than the positive the negative should be.
    """
    chex.assert_shape(labels, embeddings.shape[:1])
    products = _products(embeddings)
    norms = jnp.diagonal(products)
    distance = jnp.sqrt(jnp.maximum(norms[:, None] + norms - 2 * products, _TINY))
    negative = labels[:, None] != labels
    pairs = ~negative & ~jnp.eye(len(labels), dtype=bool) & negative.any(axis=1, keepdims=True)
    chosen = _semi_hard_negatives(jax.lax.stop_gradient(distance), negative)
    hinge = jax.nn.relu(distance - jnp.take_along_axis(distance, chosen, axis=1) + margin)
    return jnp.sum(hinge * pairs) / jnp.maximum(pairs.sum(), 1)


def _semi_hard_negatives(distance: Array, negative: Array) -> Array:
    """For each anchor and positive, the column of its negative."""
    # Positive floats sort as their bits do. With the column in the lowest bits, one plain minimum over
    # batch^3 values finds it, several times faster than an argmin; only near-ties can change places.
    columns = (1 << (len(distance) - 1).bit_length()) - 1
    bits = jax.lax.bitcast_convert_type(distance.astype(jnp.float32), jnp.int32) | columns
    ranked = jnp.where(negative, bits - jnp.arange(len(distance)), 0)
    # Unsigned, the gaps to nearer negatives wrap round to the top, the farthest of them last.
    gaps = (ranked[:, None, :] - (bits[:, :, None] + 1)).astype(jnp.uint32)
    # On CPU, XLA writes all the gaps to memory for a reduction with one result, and none for two.
    least, most = jax.lax.reduce(
        (gaps, gaps),
        (~jnp.uint32(0), jnp.uint32(0)),
        lambda a, b: (jnp.minimum(a[0], b[0]), jnp.maximum(a[1], b[1])),
        dimensions=(2,),
    )
    best = bits + 1 + jnp.where(least < jnp.uint32(2**31), least, most).astype(jnp.int32)
    return jnp.minimum(columns - (best & columns), len(distance) - 1)


def edge_cross_entropy(
    heads: Array,
    tails: Array,
    negatives: Array,
    u: ArrayLike,
    v: ArrayLike,
    repulsion: ArrayLike = 1.0,
    softening: ArrayLike = 0.0,
) -> Array:
    """GNNE's cost (Eq. 5-6) on edges drawn in proportion to their weights, averaged over the edges.

    Args:
        heads: ``(edges, dimensions)`` embedded ends of the edges.
        tails: their other ends.
        negatives: ``(samples, edges, dimensions)`` random points to push each head away from.
        u: with `v`, shapes the similarity ``q = 1 / (1 + u * distance ** (2 * v))``.
        v: see `u`.
        repulsion: the weight of each negative, against 1 for the edge.
        softening: bounds the push between points that nearly coincide, which else makes the gradient noisy.
    """
    chex.assert_equal_shape([heads, tails])
    chex.assert_shape(negatives, (None, *heads.shape))

    def odds_apart(others: Array) -> Array:
        squared = sum((heads[:, axis] - others[..., axis]) ** 2 for axis in range(heads.shape[1]))
        # The floor keeps the gradient finite between duplicates.
        return jnp.exp(jnp.log(squared + 1e-4) * v) * u

    attraction = jnp.log1p(odds_apart(tails))
    return jnp.mean(attraction + repulsion * jnp.log1p(1 / (odds_apart(negatives) + softening)).sum(axis=0))
