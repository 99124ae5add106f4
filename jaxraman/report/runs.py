"""The reports of a fit, a clustering and an embedding."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_regressor

from jaxraman.auto.candidates import recipes
from jaxraman.auto.classifier import AutoClassifier
from jaxraman.auto.identification import identify
from jaxraman.estimators import GNNE
from jaxraman.report.amounts import fitted_amounts
from jaxraman.report.drawing import classes_of, position
from jaxraman.report.importance import band_importance, strongest_bands
from jaxraman.report.learning import more_labels
from jaxraman.report.map_figures import maps_in, plot_class_image, plot_embedding, plot_image
from jaxraman.report.predictions import class_image
from jaxraman.report.score_figures import plot_counts, plot_losses
from jaxraman.report.sections import (
    UNTESTED,
    PathLike,
    Section,
    class_scores,
    drawn_sample,
    images,
    mean_spectra,
    write_run,
)
from jaxraman.report.spectral_figures import plot_band_importance
from jaxraman.spectra import Spectra

_FEWEST_TO_EMBED = 4


def fit_report(
    model: Any,
    spectra: Spectra,
    path: PathLike,
    validation: Any = None,
    *,
    title: str | None = None,
    command: str | None = None,
) -> None:
    """Write the page of a fitted classifier or regressor, such as `AutoClassifier` or `AutoRegressor`.

    Args:
        model: the classifier or regressor.
        spectra: what it was fitted on.
        path: the HTML file.
        validation: what `jaxraman.validate` gave. Without them the page has no scores.
        title: the page's heading.
        command: the command line that repeats the run.
    """
    if is_regressor(model):
        return _write(
            path, title or "Amounts", model, spectra, fitted_amounts(model, spectra, validation), command
        )
    sample = drawn_sample(spectra)
    sections = [
        *([UNTESTED] if validation is None else class_scores(validation)),
        *more_labels(spectra),
        _bands(model, spectra),
        mean_spectra(sample, getattr(_by_share(model)[0], "preprocessing_", None)),
        *_map_of(sample, model),
    ]
    if maps_in(spectra):
        caption = "The model's answers, training spectra included, so this is no test."
        sections.append(images(spectra, [class_image(spectra, identify(model, spectra), caption)]))
    _write(path, title or "Classification", model, spectra, sections, command)


def cluster_report(model: Any, spectra: Spectra, path: PathLike, *, command: str | None = None) -> None:
    """Write the page of a fitted clusterer, such as `SCDCClustering`. The arguments are `fit_report`'s."""
    clusters = model.predict(spectra)
    found, sizes = np.unique(clusters, return_counts=True)
    overview = Section("Clusters")
    overview.tables["Clusters"] = [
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
    sample = drawn_sample(clustered)
    sections = [overview, mean_spectra(sample, model.preprocessing_), *_map_of(sample, model)]
    if maps_in(spectra):
        caption = "Each spectrum's cluster, where it was measured."
        sections.append(images(spectra, [(plot_class_image(clustered), "Class image", caption)]))
    _write(path, "Clustering", model, spectra, sections, command)


def embed_report(model: Any, spectra: Spectra, path: PathLike, *, command: str | None = None) -> None:
    """Write the page of a fitted embedder, such as `GNNE`. The arguments are `fit_report`'s."""
    points = model.transform(spectra)
    sections = [
        _embedding(points, spectra, getattr(model, "family", type(model).__name__)),
        mean_spectra(drawn_sample(spectra), model.preprocessing_),
    ]
    if maps_in(spectra):
        caption = "Each spectrum's coordinate, where it was measured. Like spectra get like colours."
        names = [f"Dimension {index}" for index in (1, 2, 3)]
        pictures = [
            (plot_image(spectra, values, name), name, caption)
            for name, values in zip(names, points.T, strict=False)
        ]
        if len(classes_of(spectra.labels, len(spectra))[0]):
            pictures.append((plot_class_image(spectra), "Class image", "Each spectrum's label."))
        sections.append(images(spectra, pictures))
    _write(path, "Embedding", model, spectra, sections, command)


def _by_share(model: Any) -> list[Any]:
    """The members of a blend, the one with the largest share first; or the one model."""
    if not isinstance(model, AutoClassifier):
        return [model]
    return [model.members_[index] for index in np.argsort([-share for *_, share in model.choices_])]


def _bands(model: Any, spectra: Spectra) -> Section:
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
    return Section("What decides each class", figures=figures, tables={"Bands": table})


def _map_of(sample: Spectra, model: Any) -> list[Section]:
    """The embedding of the preprocessed spectra. A classifier's features could part random labels."""
    if len(sample) < _FEWEST_TO_EMBED:
        return []
    step = next(iter(recipes(model.preprocessing, sample.shape[1]).values()))
    drawer = GNNE(preprocessing=step, steps=getattr(model, "steps", None), random_state=0)
    return [_embedding(drawer.fit_transform(sample), sample, "GNNE")]


def _embedding(points: NDArray[Any], spectra: Spectra, method: str) -> Section:
    caption = (
        f"A point a spectrum, placed by {method} without labels. Neighbours are alike; "
        "long distances mean little."
    )
    figures = [[(plot_embedding(points, spectra.labels), "Map of likeness", caption)]]
    for name, values in (("group", spectra.groups), ("instrument", spectra.instruments)):
        if len(classes_of(values, len(spectra))[0]) > 1:
            caption = f"The same points. Where a class falls apart by {name}, more than the class differs."
            figures.append([(plot_embedding(points, values, grey=f"no {name}"), f"By {name}", caption)])
    return Section("Embedding", figures=figures)


def _write(
    path: PathLike, title: str, model: Any, spectra: Spectra, sections: list[Section], command: str | None
) -> None:
    training = Section("Training", getattr(model, "summary_", ""))
    if networks := [member for member in _by_share(model) if getattr(member, "history_", None)]:
        caption = f"Each weighted term of {type(networks[0]).__name__}'s loss"
        caption += ", for the network with the largest share." if len(networks) > 1 else "."
        training.figures = [[(plot_losses(networks[0]), "Loss curves", caption)]]
    write_run(path, title, model, spectra, [*sections, training], command)
