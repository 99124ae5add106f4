"""The estimators that train a `Method` on the shared loop, alone or stacked."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import jax
import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClusterMixin
from sklearn.utils import check_random_state

from jaxraman._runtime.blocks import CHUNK_SIZES
from jaxraman._runtime.mapped import on_disk
from jaxraman._runtime.threads import side_by_side
from jaxraman.errors import InputError, JaxramanError
from jaxraman.estimators import starting
from jaxraman.estimators.base import Estimator
from jaxraman.features import maps
from jaxraman.features.prepared import Featured, Prepared, View
from jaxraman.model.predictor import Network, Predictor, chain
from jaxraman.preprocessing import recipe
from jaxraman.preprocessing.step import Step
from jaxraman.tasks.maps import Maps
from jaxraman.tasks.task import Task
from jaxraman.training import Fit, Job, Method, TrainingSet, train
from jaxraman.training.data import class_slots
from jaxraman.training.devices import Devices, resolve, room_for_features
from jaxraman.training.job import streamed_parts

_SMALL_BYTES = 2**24
_AS_GIVEN: Any = {"mean": np.float32(0), "scale": np.float32(1)}


@dataclasses.dataclass(repr=False, eq=False, kw_only=True)
class NeuralEstimator(Estimator):
    """An estimator that trains a `Method`; constructor arguments named like its settings are handed on.

    Each also takes `batch_size`, `learning_rate`, `decay` and `weight_decay`, as `Method` has them, and
    `steps`, which by default grow with the number of spectra.

    Args:
        preprocessing: a step or recipe to apply first, saved with the model.
        start: a fitted network to fine-tune. The model takes its axis, preprocessing, features, layer sizes
            and weights; the last layer begins afresh unless the classes or targets are the same.
        precision: "float32", "bfloat16", or "auto": on accelerators, bfloat16 or TF32 products.
        max_rows: the most spectra on the device at once; beyond that they stream, a part at a time.
            By default, as many as its memory holds.
        devices: a count, "all" or a list of JAX devices to shard each batch over; None for one.
        random_state: the same integer gives the same model on the same machine.

    Attributes:
        preprocessing_: the fitted step or recipe, or None.
        features_: the arrays of the learnt feature map.
        settings_: every setting of the method, as it was trained.
        weights_: the network's Flax variables.
        history_: each weighted loss term, at each step.
    """

    method_type: ClassVar[type[Method]]
    _chunk_sizes: ClassVar[tuple[int, ...]] = CHUNK_SIZES

    preprocessing: Step | None = None
    start: Any = None
    precision: str = "auto"
    max_rows: int | None = None
    devices: Devices = None
    random_state: Any = None

    @classmethod
    def paper(cls, *arguments: Any, **changes: Any) -> Self:
        """With the published settings, and any `changes`."""
        positional = [field.name for field in dataclasses.fields(cls) if not field.kw_only][: len(arguments)]
        published = vars(cls.method_type()) | dict(cls.method_type.published)
        published["preprocessing"] = published["preprocessing"] and recipe(published["preprocessing"])
        names = [field.name for field in dataclasses.fields(cls) if field.name not in positional]
        return cls(*arguments, **{name: published[name] for name in names if name in published} | changes)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train on the spectra `X`. Where labels or amounts are used, `y` defaults to those of `Spectra`."""
        (error,) = fit_stacked([self], [X], [y], self.devices)
        if error is not None:
            raise error
        return self

    def embed(self, X: Any) -> NDArray[np.float32]:
        """The network's embedding of each spectrum."""
        return self._run(self._built("embedding", lambda: self._predictor(Maps())), X)

    @classmethod
    @functools.cache
    def _get_param_names(cls) -> list[str]:
        # Reading the signature anew for each clone would be the host's largest cost in a sweep.
        return super()._get_param_names()

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: v for name, v in super().get_params(deep).items() if not name.startswith("start__")}

    def __sklearn_clone__(self) -> Self:
        # A clone of `start` would have forgotten what it learnt.
        return super().__sklearn_clone__().set_params(start=self.start)

    def _method_type(self) -> type[Method]:
        return self.method_type

    def _given(self) -> dict[str, Any]:
        """What `Method.of` takes."""
        return self.get_params(deep=False)

    def _method(self) -> Method:
        return self._method_type().of(self.settings_, 0)

    def _guide(self, targets: Any, featured: Featured) -> Any:
        """The targets to train on."""
        return targets

    def _predictor(self, task: Task | None = None) -> Predictor:
        task, module = task or self.task, self._method().network(class_slots(self.n_outputs_))
        width = self.n_outputs_ if task.output == "logits" else None
        network = Network(
            maps.joined(self.features_), self.weights_, module, task.output, width, self._chunk_sizes
        )
        return Predictor((chain(self.preprocessing_),), network, task.head(self))

    def _job(self, prepared: Prepared, y: Any) -> tuple[Job, Featured]:
        start, method_type = starting.checked(self.start), self._method_type()
        if start is not None:
            prepared = prepared.once(
                ("on the axis of", start), lambda: Prepared(starting.on_axis(start, prepared.X))
            )
        targets = self._begin(prepared, y)
        intensity = prepared.checked(self.preprocessing)[0]
        rows = (
            len(intensity)
            if targets is None or method_type.uses_unlabelled
            else self.task.known(targets).sum()
        )
        method = method_type.of(self._given(), int(rows))
        method.check()
        if start is None:
            featured = prepared.view(self.preprocessing).featured(self.features)
        else:
            method = starting.shaped_like(start, method, type(self)()._given())
            featured = prepared.once(
                start, lambda: Featured(View(start.preprocessing_, intensity), start.features_)
            )
        self.settings_ = dataclasses.asdict(method)
        self.preprocessing_, self.features_ = featured.view.step, featured.features
        targets = self._guide(targets, featured)
        parts = streamed_parts(len(intensity), targets, self._most_rows(featured))

        def load(part: int) -> TrainingSet:
            if len(parts) == 1:
                x, own = featured.all, targets
                edges = featured.once(jax.tree.structure(method), lambda: method.edges(x))
            else:
                x, own = featured.rows(parts[part]), None if targets is None else targets[parts[part]]
                # Parts come round again, and their graphs are slow to make and too large to hold.
                edges = featured.once(
                    (jax.tree.structure(method), parts[part].tobytes()), lambda: _stored(method.edges(x))
                )
            return method.training_set(x, own, self.n_outputs_, edges).replace(loss=self.task.loss)

        seed = int(check_random_state(self.random_state).randint(2**31))
        weights = None if start is None else starting.weights(start, self)
        return Job(method, load(0), seed, len(parts), load, weights), featured

    def _most_rows(self, featured: Featured) -> int:
        if self.max_rows is None:
            width = featured.once("width", lambda: featured.rows(np.arange(1)).shape[1])
            return room_for_features(resolve(None)[0]) // (4 * width + self._method_type().graph_bytes)
        if not (isinstance(self.max_rows, int | np.integer) and self.max_rows >= 4):
            raise InputError(f"max_rows must be None or a whole number, 4 or more, not {self.max_rows!r}.")
        return self.max_rows

    def _adopt(self, fit: Fit, featured: Featured) -> None:
        self.history_ = fit.history
        self.weights_: Any = fit.variables
        if isinstance(self, ClusterMixin):
            self.labels_ = self._training_answers(self.predictor(), featured).argmax(axis=1)

    def _training_answers(self, predictor: Predictor, featured: Featured) -> NDArray[Any]:
        """Those for the spectra just fitted, without preprocessing them a second time."""
        network: Any = predictor.model
        if (
            featured.view.is_kept
            or featured.view.step is None
            or len(featured.view) > self._most_rows(featured)
        ):
            return predictor.head(featured.view.map(network))
        return predictor.head(network.replace(features=_AS_GIVEN)(featured.all))


def _stored(edges: NDArray[np.int32] | None) -> NDArray[np.int32] | None:
    return edges if edges is None or edges.nbytes < _SMALL_BYTES else on_disk([edges])


def fit_stacked(
    estimators: Sequence[NeuralEstimator],
    inputs: Sequence[Any],
    targets: Sequence[Any],
    devices: Devices = None,
    stack: int | None = None,
) -> list[JaxramanError | None]:
    """Fit many estimators in place, stacked under one compilation wherever their shapes allow.

    Each ends as it would alone, to rounding. Fits given the same object as input share its preprocessing,
    features and graph, and one copy of them on the device.

    Args:
        estimators: of any neural kind; seeds and numeric settings may differ within a stack.
        inputs: the spectra for each.
        targets: the labels or amounts for each, or None.
        devices: to spread the fits over.
        stack: fits on each device at once; by default, as many as pay and fit in its memory.

    Returns:
        For each estimator None, or the error that stopped it; the others go on.
    """
    prepared = {id(X): Prepared.of(X) for X in inputs}

    def prepare(estimator: NeuralEstimator, X: Any, y: Any) -> tuple[Job, Featured] | JaxramanError:
        try:
            return estimator._job(prepared[id(X)], y)
        except JaxramanError as error:
            return error

    made = side_by_side(
        [functools.partial(prepare, *fit) for fit in zip(estimators, inputs, targets, strict=True)]
    )
    ready = {index: job for index, job in enumerate(made) if isinstance(job, tuple)}
    errors = [None if isinstance(job, tuple) else job for job in made]
    for precision in dict.fromkeys(estimators[index].precision for index in ready):
        chosen = [index for index in ready if estimators[index].precision == precision]
        fits = train([ready[index][0] for index in chosen], devices, precision, stack)
        for index, fit in zip(chosen, fits, strict=True):
            if isinstance(fit, Fit):
                estimators[index]._adopt(fit, ready[index][1])
            else:
                errors[index] = fit
    return errors
