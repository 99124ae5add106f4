"""The reports of a fit, a clustering and an embedding."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from jaxraman._runtime.blocks import sample_rows
from jaxraman.auto.classifier import AutoClassifier
from jaxraman.auto.identification import identify
from jaxraman.estimators import GNNE
from jaxraman.evaluation.class_results import Validation
from jaxraman.report.drawing import classes_of, position
from jaxraman.report.importance import band_importance, strongest_bands
from jaxraman.report.map_figures import maps_in, plot_class_image, plot_embedding
from jaxraman.report.page import write_page
from jaxraman.report.score_figures import (
    plot_calibration,
    plot_confusion,
    plot_counts,
    plot_losses,
    plot_roc,
)
from jaxraman.report.spectral_figures import plot_band_importance, plot_class_means, plot_preprocessing
from jaxraman.spectra import Spectra
from jaxraman.spectra.labels import encode_labels

PathLike = str | os.PathLike[str]
_SHOWN_A_CLASS = 300


@dataclass
class _Section:
    """A part of the page. Each entry of `figures` is a row of (axes, name, caption)."""

    title: str
    text: str = ""
    cards: list[tuple[str, str, str]] = field(default_factory=list)
    figures: list[list[tuple[Axes, str, str]]] = field(default_factory=list)
    table: list[dict[str, Any]] = field(default_factory=list)


def fit_report(
    model: AutoClassifier,
    spectra: Spectra,
    path: PathLike,
    validation: Validation | None = None,
    *,
    title: str = "Classification",
    command: str | None = None,
) -> None:
    """Write the page of a fitted `AutoClassifier`.

    Args:
        model: the classifier.
        spectra: what it was fitted on.
        path: the HTML file.
        validation: held-out results. Without them the page has no scores.
        title: the page's heading.
        command: the command line that repeats the run.
    """
    sample = _sample(spectra)
    drawer = GNNE(features="spectra", random_state=0, steps=model.steps or GNNE.steps)
    sections = [
        _scores(validation),
        _bands(model, spectra),
        _spectra(sample, _by_share(model)[0].preprocessing_),
        _embedding(drawer.fit_transform(model.whitened(sample)), sample.labels),
    ]
    if maps_in(spectra):
        answers = identify(model, spectra)
        given = spectra.replace(labels=np.where(answers.novelty > 1, None, answers.best_guess))
        sections += _image(
            given, "The model's answers, training spectra included, so this is no test. Grey is unknown."
        )
    _write(path, title, model, spectra, sections, command)


def cluster_report(model: Any, spectra: Spectra, path: PathLike, *, command: str | None = None) -> None:
    """Write the page of a fitted clusterer, such as `SCDCClustering`. The arguments are `fit_report`'s."""
    clusters = model.predict(spectra)
    found, sizes = np.unique(clusters, return_counts=True)
    overview = _Section("Clusters")
    overview.table = [
        {"Cluster": name, "Spectra": f"{size:,}", "Share": f"{size / len(clusters):.1%}"}
        for name, size in zip(found, sizes, strict=True)
    ]
    classes, codes = classes_of(spectra.labels, len(spectra))
    if len(classes):
        counts = np.zeros((len(classes) + 1, len(found)), int)
        np.add.at(counts, (codes, np.searchsorted(found, clusters)), 1)
        axes = plot_counts(counts[:-1], classes, found)
        axes.set(xlabel="Cluster", ylabel="Label")
        overview.figures = [[(axes, "Labels against clusters", "The labels took no part in the clustering.")]]
    clustered = spectra.replace(labels=clusters)
    sample = _sample(clustered)
    drawer = GNNE(
        features=model.features,
        preprocessing=model.preprocessing,
        steps=min(2 * model.steps, GNNE.steps),
        random_state=0,
    )
    sections = [
        overview,
        _spectra(sample, model.preprocessing_),
        _embedding(drawer.fit_transform(sample), sample.labels),
        *_image(clustered, "Each spectrum's cluster, where it was measured."),
    ]
    _write(path, "Clustering", model, spectra, sections, command)


def embed_report(model: GNNE, spectra: Spectra, path: PathLike, *, command: str | None = None) -> None:
    """Write the page of a fitted `GNNE`. The arguments are `fit_report`'s."""
    points = model.transform(spectra)
    embedding = _embedding(points, spectra.labels)
    if spectra.groups is not None:
        caption = "Where groups of one class lie apart, the samples differ in more than their class."
        embedding.figures.append([(plot_embedding(points, spectra.groups), "By group", caption)])
    sections = [embedding, _spectra(_sample(spectra), model.preprocessing_)]
    if len(classes_of(spectra.labels, len(spectra))[0]):
        sections += _image(spectra, "Each spectrum's label, where it was measured.")
    _write(path, "Embedding", model, spectra, sections, command)


def _by_share(model: Any) -> list[Any]:
    """The members of a blend, the one with the largest share first; or the one model."""
    if not isinstance(model, AutoClassifier):
        return [model]
    return [model.members_[index] for index in np.argsort([-share for *_, share in model.choices_])]


def _sample(spectra: Spectra) -> Spectra:
    """Enough of each class, and of the unlabelled, to draw."""
    codes = classes_of(spectra.labels, len(spectra))[1]
    kinds = {code: np.flatnonzero(codes == code) for code in np.unique(codes)}
    chosen = [
        rows[sample_rows(len(rows), _SHOWN_A_CLASS * (10 if code < 0 else 1))] for code, rows in kinds.items()
    ]
    return spectra[np.sort(np.concatenate(chosen))]


def _scores(validation: Validation | None) -> _Section:
    if validation is None:
        return _Section("Score", "No spectra were held out, so there is no score.")
    scores = {"This model": validation.score, "Logistic regression": validation.baseline}
    cards = [
        (name, f"{s.value:.1%}", f"95% interval {s.low:.1%} to {s.high:.1%}") for name, s in scores.items()
    ]
    confusion = "Held-out spectra, counted; the shade is the share of the row."
    roc = "Each class against the rest in its colour, and their mean."
    calibration = "On the diagonal, an answer given with 80% confidence is right 80% of the time."
    figures = [
        [(plot_confusion(validation), "Confusion matrix", confusion)],
        [(plot_roc(validation), "ROC", roc), (plot_calibration(validation), "Calibration", calibration)],
    ]
    return _Section("Score", validation.protocol, cards, figures)


def _bands(model: AutoClassifier, spectra: Spectra) -> _Section:
    importance = band_importance(model, spectra)
    caption = (
        "How far the model's belief in a class falls when one window of its spectra is made like the other "
        "classes'. Each row has its own scale. A band may count by being weak as well as by being strong."
    )
    classes, codes = classes_of(spectra.labels, len(spectra))
    labelled = dict(zip(classes, np.bincount(codes[codes >= 0]), strict=True))
    table = [
        {
            "Class": name,
            "Labelled spectra": f"{labelled.get(name, 0):,}",
            f"Strongest bands ({spectra.unit})": ", ".join(map(position, bands)),
        }
        for name, bands in zip(model.classes_, strongest_bands(importance), strict=True)
    ]
    figures = [[(plot_band_importance(importance), "Band importance", caption)]]
    return _Section("What decides each class", figures=figures, table=table)


def _spectra(sample: Spectra, step: Any) -> _Section:
    caption = "The mean of each, within one standard deviation, offset for clarity."
    if step is None or getattr(step, "steps", None) == ():
        return _Section(
            "Spectra", "They were not preprocessed.", figures=[[(plot_class_means(sample), "Means", caption)]]
        )
    axes = plot_preprocessing(sample, step.transform(sample))[0]
    steps = ", ".join(map(repr, getattr(step, "steps", [step])))
    return _Section("Spectra", f"Preprocessing: {steps}.", figures=[[(axes, "Means", caption)]])


def _embedding(points: NDArray[Any], labels: Any) -> _Section:
    caption = (
        "A point a spectrum, placed by GNNE without labels. Neighbours are alike; long distances mean little."
    )
    return _Section("Embedding", figures=[[(plot_embedding(points, labels), "Map of likeness", caption)]])


def _image(spectra: Spectra, caption: str) -> list[_Section]:
    if not (maps := maps_in(spectra)):
        return []
    text = f"The spectra hold {len(maps)} maps, of which up to 12 are drawn." if len(maps) > 1 else ""
    return [_Section("Maps", text, figures=[[(plot_class_image(spectra), "Class image", caption)]])]


def _write(
    path: PathLike, title: str, model: Any, spectra: Spectra, sections: list[_Section], command: str | None
) -> None:
    training = _Section("Training", getattr(model, "summary_", ""))
    if networks := [member for member in _by_share(model) if hasattr(member, "history_")]:
        caption = f"Each weighted term of {type(networks[0]).__name__}'s loss"
        caption += ", for the network with the largest share." if len(networks) > 1 else "."
        training.figures = [[(plot_losses(networks[0]), "Loss curves", caption)]]
    settings = {**model.get_params(deep=False), "device": jax.devices()[0].device_kind}
    write_page(
        "run.html",
        path,
        title=title,
        subtitle=" · ".join(_facts(spectra)),
        sections=[*sections, training],
        command=command,
        model=type(model).__name__,
        settings=[{"Setting": name, "Value": repr(value)} for name, value in settings.items()],
    )


def _facts(spectra: Spectra) -> Iterator[str]:
    yield f"{len(spectra):,} spectra"
    yield f"{spectra.shape[1]:,} points, {spectra.axis[0]:g} to {spectra.axis[-1]:g} {spectra.unit}"
    if spectra.labels is not None:
        classes, codes = encode_labels(spectra.labels)
        yield f"{(codes >= 0).sum():,} labelled, in {len(classes)} classes"
    if spectra.groups is not None:
        yield f"{len(encode_labels(spectra.groups)[0]):,} groups"
