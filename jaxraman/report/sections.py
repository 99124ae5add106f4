"""The parts that several pages have, and the page that holds them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from matplotlib.axes import Axes

from jaxraman._runtime.blocks import sample_rows
from jaxraman.evaluation.class_results import Validation
from jaxraman.evaluation.intervals import Score
from jaxraman.report.drawing import classes_of
from jaxraman.report.map_figures import MOST_MAPS, maps_in
from jaxraman.report.page import write_page
from jaxraman.report.score_figures import plot_calibration, plot_confusion, plot_roc
from jaxraman.report.spectral_figures import plot_class_means, plot_preprocessing
from jaxraman.spectra import Spectra
from jaxraman.spectra.labels import encode_labels

PathLike = str | os.PathLike[str]
#: The axes of a figure, its name and its caption.
type Picture = tuple[Axes, str, str]
_SHOWN_A_CLASS = 300


@dataclass
class Section:
    """A part of the page. Each entry of `figures` is a row, and `tables` hold rows of cells by heading."""

    title: str
    text: str = ""
    cards: list[tuple[str, str, str]] = field(default_factory=list)
    figures: list[list[Picture]] = field(default_factory=list)
    tables: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    alarming: bool = False


UNTESTED = Section("Score", "No spectra were held out, so there is no score.")


def write_run(
    path: PathLike, title: str, model: Any, spectra: Spectra, sections: list[Section], command: str | None
) -> None:
    """Write `sections`, between the facts of `spectra` and the settings of `model`."""
    settings = {**model.get_params(deep=False), "device": jax.devices()[0].device_kind}
    write_page(
        "run.html",
        path,
        title=title,
        subtitle=" · ".join(_facts(spectra)),
        sections=sections,
        command=command,
        model=type(model).__name__,
        settings=[{"Setting": name, "Value": repr(value)} for name, value in settings.items()],
    )


def _facts(spectra: Spectra) -> Iterator[str]:
    def origin(field: str) -> str:
        return f", from {spectra.origins[field]}" if field in spectra.origins else ""

    yield f"{len(spectra):,} spectra"
    yield f"{spectra.shape[1]:,} points, {spectra.axis[0]:g} to {spectra.axis[-1]:g} {spectra.unit}"
    if spectra.labels is not None:
        classes, codes = encode_labels(spectra.labels)
        yield f"{(codes >= 0).sum():,} labelled, in {len(classes)} classes{origin('labels')}"
    if spectra.targets is not None:
        yield f"amounts of {', '.join(map(str, spectra.targets))}{origin('targets')}"
    for name in ("groups", "instruments"):
        if (values := getattr(spectra, name)) is not None:
            count = len(encode_labels(values)[0])
            yield f"{count:,} {name[:-1] if count == 1 else name}{origin(name)}"


def drawn_sample(spectra: Spectra) -> Spectra:
    """Enough of each class, and of the unlabelled, to draw."""
    codes = classes_of(spectra.labels, len(spectra))[1]
    kinds = {code: np.flatnonzero(codes == code) for code in np.unique(codes)}
    chosen = [
        rows[sample_rows(len(rows), _SHOWN_A_CLASS * (10 if code < 0 else 1))] for code, rows in kinds.items()
    ]
    return spectra[np.sort(np.concatenate(chosen))]


def score_card(name: str, score: Score) -> tuple[str, str, str]:
    return name, "none" if np.isnan(score.value) else f"{score.value:.1%}", score.interval


def class_scores(validation: Validation) -> list[Section]:
    """The scores by spectrum and, where there are groups, by sample."""
    sections = [_class_scores("Score", "Spectra", validation)]
    if len(np.unique(validation.truth)) > 1:
        roc = "Each class against the rest, the hardest first, and their mean."
        if len(validation.classes) == 2:
            roc = "Sensitivity against false alarms, as the threshold on the probability moves."
        calibration = "On the diagonal, an answer given with 80% confidence is right 80% of the time."
        sections[0].figures.append(
            [(plot_roc(validation), "ROC", roc), (plot_calibration(validation), "Calibration", calibration)]
        )
    if (samples := validation.by_sample) is not None and len(samples.rows) < len(validation.rows):
        sections.append(_class_scores("Score by sample", "Samples", samples))
    return sections


def _class_scores(title: str, counted: str, validation: Validation) -> Section:
    cards = [score_card("This model", validation.score)]
    if validation.baseline_probabilities is not None:
        cards.append(score_card("Logistic regression", validation.baseline))
    caption = f"{counted} counted by their true and predicted class; the shade is the share of the row."
    if (deals := len(validation.rows) // len(np.unique(validation.rows))) > 1:
        caption += f" Each is counted in all {deals} deals of the folds."
    name = "Confusion matrix" if counted == "Spectra" else "Confusion of samples"
    tables = {"Each class against the rest, with 95% intervals": validation.cells()}
    return Section(title, validation.protocol, cards, [[(plot_confusion(validation), name, caption)]], tables)


def mean_spectra(sample: Spectra, step: Any) -> Section:
    """The mean of each class, before and after the fitted `step` if there is one."""
    caption = "The mean of each, within one standard deviation, offset for clarity."
    if step is None or getattr(step, "steps", None) == ():
        return Section(
            "Spectra", "As they were read.", figures=[[(plot_class_means(sample), "Means", caption)]]
        )
    axes = plot_preprocessing(sample, step.transform(sample))[0]
    steps = ", ".join(map(repr, getattr(step, "steps", [step])))
    return Section("Spectra", f"Preprocessing: {steps}.", figures=[[(axes, "Means", caption)]])


def images(spectra: Spectra, pictures: Sequence[Picture]) -> Section:
    """The section of `pictures` of the maps in `spectra`."""
    count = len(maps_in(spectra))
    text = f"The spectra hold {count} maps, of which {MOST_MAPS} are drawn." if count > MOST_MAPS else ""
    return Section("Maps", text, figures=[[picture] for picture in pictures])
