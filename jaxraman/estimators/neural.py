"""What the estimators on the shared training loop have in common."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from jaxraman._runtime import cpu
from jaxraman._runtime.blocks import CHUNK_SIZES, map_rows
from jaxraman._runtime.threads import side_by_side
from jaxraman.errors import InputError, JaxramanError
from jaxraman.estimators.featured import FeaturedEstimator
from jaxraman.estimators.sharing import Shared
from jaxraman.features import maps as features
from jaxraman.preprocessing.step import Step
from jaxraman.training import Fit, Job, Method, TrainingSet, train
from jaxraman.training.data import class_slots
from jaxraman.training.devices import Devices, memory, resolve
from jaxraman.training.job import streamed_parts

Labels = NDArray[np.int32] | None
# Beside the estimator, not on it, so that models stay plain data for `clone`, `save` and joblib.
_ON_DEVICE: WeakKeyDictionary["NeuralEstimator", Callable[[Any, str], Any]] = WeakKeyDictionary()


@dataclasses.dataclass(repr=False, eq=False, kw_only=True)
class NeuralEstimator(FeaturedEstimator):
    """An estimator that trains a `Method`; constructor arguments named like its settings are handed on.

    Each also takes `steps`, `batch_size`, `learning_rate`, `decay` and `weight_decay`, as `Method` has them.

    Args:
        preprocessing: a step or recipe to apply first, saved with the model.
        precision: "float32", "bfloat16", or "auto": bfloat16 on accelerators where it costs no accuracy.
        max_rows: the most spectra on the device at once; beyond that they stream, a part at a time.
            By default, as many as its memory holds.
        devices: a count, "all" or a list of JAX devices to shard each batch over; None for one.
        random_state: the same integer gives the same model on the same machine.

    Attributes:
        settings_: every setting of the method, as it was trained.
        weights_: the network's Flax variables.
        history_: each weighted loss term, at each step.
    """

    method_type: ClassVar[type[Method]]
    _chunk_sizes: ClassVar[tuple[int, ...]] = CHUNK_SIZES

    preprocessing: Step | None = None
    precision: str = "auto"
    max_rows: int | None = None
    devices: Devices = None
    random_state: Any = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train on the spectra `X`. Where labels are used, `y` defaults to those that `Spectra` carry."""
        return self._fit(X, y, Shared())

    def _fit(self, X: Any, y: Any, shared: Shared) -> Self:
        (error,) = fit_stacked([self], [X], [y], self.devices, shared=shared)
        if error is not None:
            raise error
        return self

    def _labels(self, X: Any, y: Any, count: int) -> Labels:
        """Set `n_outputs_`, and give each row's class index if the estimator takes labels."""
        self.n_outputs_ = 0
        return None

    def _settings(self, rows: int) -> dict[str, Any]:
        """The method's settings for a fit on this many rows."""
        names = {field.name for field in dataclasses.fields(self._method_type())}
        return {name: value for name, value in self.get_params(deep=False).items() if name in names}

    def _method_type(self) -> type[Method]:
        return self.method_type

    def _method(self) -> Method:
        settings: dict[str, Any] = {
            name: tuple(v) if isinstance(v, list) else v for name, v in self.settings_.items()
        }
        return self._method_type()(**settings)

    def _guide(self, labels: Labels, count: int, features_of: Callable[[Any], Any]) -> Labels:
        """The labels to train on, given a way to the features of any of the `count` rows."""
        return labels

    @classmethod
    def _published(cls, **settings: Any) -> dict[str, Any]:
        """The method's own defaults, which are its paper's, as constructor arguments; then `settings`."""
        names = {field.name for field in dataclasses.fields(cls)}
        return {name: value for name, value in vars(cls.method_type()).items() if name in names} | settings

    def _job(self, X: Any, y: Any, shared: Shared) -> Job:
        self.__dict__.pop("weights_", None)
        _ON_DEVICE.pop(self, None)
        intensity = self._fit_input(X, min_spectra=2)
        labels = self._labels(X, y, len(intensity))
        self.settings_ = self._settings(len(intensity) if labels is None else int((labels >= 0).sum()))
        method = self._method()
        method.check()
        self.settings_ = dataclasses.asdict(method)
        self._fit_features(X, intensity, shared)
        most = self._most_rows(intensity)

        def features_of(rows: Any) -> NDArray[np.float32]:
            if len(intensity) <= most:
                return self._all_features(X, intensity, shared)[rows]
            blocks = np.array_split(rows, -(-len(rows) // 4096))
            return np.concatenate([self._featurise(intensity[some]) for some in blocks])

        labels = self._guide(labels, len(intensity), features_of)
        seed = int(check_random_state(self.random_state).randint(2**31))
        parts = streamed_parts(len(intensity), labels, most)
        if len(parts) == 1:
            x = features_of(slice(None))
            edges = shared.once(X, (self._front(), jax.tree.structure(method)), lambda: method.edges(x))
            return Job(method, method.training_set(x, labels, self.n_outputs_, edges), seed)

        def load(part: int) -> TrainingSet:
            rows = parts[part]
            x = features_of(rows)
            return method.training_set(
                x, None if labels is None else labels[rows], self.n_outputs_, method.edges(x)
            )

        return Job(method, load(0), seed, len(parts), load)

    def _most_rows(self, intensity: Any) -> int:
        if self.max_rows is None:
            # Twice the features, for padding, and as much again for edges and labels.
            return memory(resolve(None)[0]) // (16 * self._featurise(intensity[:1]).shape[1])
        if not (isinstance(self.max_rows, int | np.integer) and self.max_rows >= 4):
            raise InputError(f"max_rows must be None or a whole number, 4 or more, not {self.max_rows!r}.")
        return self.max_rows

    def _adopt(self, fit: Fit, X: Any, shared: Shared) -> None:
        self.weights_, self.history_ = fit.variables, fit.history

    def _output(self, X: Any, name: str) -> NDArray[np.float32]:
        """The network's "embedding" or "logits" for the spectra `X`."""
        return self._by_block(X, lambda block: self._block_output(block, name), shows_faults=True)

    def _training_output(self, X: Any, shared: Shared, name: str) -> NDArray[np.float32]:
        """`_output` for the spectra just fitted, without preprocessing them a second time."""
        intensity = self._validated(X, reset=False)
        if self.preprocessing_ is None or len(intensity) > self._most_rows(intensity):
            return self._output(X, name)
        as_given = {"mean": np.float32(0), "scale": np.float32(1)}
        return self._network(as_given)(self._all_features(X, intensity, shared), name)

    def _block_output(self, block: NDArray[np.float32], name: str) -> NDArray[np.float32]:
        if self not in _ON_DEVICE:
            _ON_DEVICE[self] = self._network(features.joined(self.features_))
        return _ON_DEVICE[self](block, name)

    def _network(self, feature_map: Any) -> Callable[[Any, str], Any]:
        """A function from rows to one of the network's outputs, with its arrays on the device."""
        compiled, count = _forward(self._method().network(class_slots(self.n_outputs_))), self.n_outputs_
        forward = functools.partial(compiled, *jax.device_put((feature_map, self.weights_)))
        sizes = self._chunk_sizes

        def output(rows: Any, name: str) -> Any:
            result = map_rows(lambda chunk: forward(chunk, name), rows, sizes)
            return result[:, :count] if name == "logits" else result

        return output


@functools.cache
def _forward(network: nn.Module) -> Callable[..., Any]:
    def forward(feature_map: features.Features, weights: Any, x: jax.Array, name: str) -> jax.Array:
        # Accelerators otherwise round products, and a model would answer differently on each device.
        with jax.default_matmul_precision("highest"):
            z = features.apply(feature_map, x, jnp)
            output = getattr(network.apply(weights, z), name)
        # A maximum or a SELU could hide a spectrum that is not finite.
        return jnp.where(jnp.isfinite(z).all(axis=1, keepdims=True), output, jnp.nan)

    return jax.jit(forward, static_argnums=3, compiler_options=cpu.compiler_options())


def fit_stacked(
    estimators: Sequence[NeuralEstimator],
    inputs: Sequence[Any],
    targets: Sequence[Any],
    devices: Devices = None,
    stack: int | None = None,
    shared: Shared | None = None,
) -> list[JaxramanError | None]:
    """Fit many estimators in place, stacked under one compilation wherever their shapes allow.

    Each ends as it would alone, to rounding. Fits given the same object as input share its preprocessing,
    features and graph.

    Args:
        estimators: of any neural kind; seeds and numeric settings may differ within a stack.
        inputs: the spectra for each.
        targets: the labels for each, or None.
        devices: to spread the fits over.
        stack: fits on each device at once; by default, as many as pay and fit in its memory.
        shared: work already done on the same inputs.

    Returns:
        For each estimator None, or the error that stopped it; the others go on.
    """
    shared = shared or Shared()

    def prepare(estimator: NeuralEstimator, X: Any, y: Any) -> Job | JaxramanError:
        try:
            return estimator._job(X, y, shared)
        except JaxramanError as error:
            return error

    prepared = side_by_side(
        [functools.partial(prepare, *fit) for fit in zip(estimators, inputs, targets, strict=True)]
    )
    jobs = {index: job for index, job in enumerate(prepared) if isinstance(job, Job)}
    errors = [None if isinstance(job, Job) else job for job in prepared]
    for precision in dict.fromkeys(estimators[index].precision for index in jobs):
        chosen = [index for index in jobs if estimators[index].precision == precision]
        for index, fit in zip(
            chosen, train([jobs[i] for i in chosen], devices, precision, stack), strict=True
        ):
            if isinstance(fit, Fit):
                estimators[index]._adopt(fit, inputs[index], shared)
            else:
                errors[index] = fit
    return errors
