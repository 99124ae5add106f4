"""The report of a saved model's answers for new spectra."""

from typing import Any

import numpy as np
import pandas as pd

from jaxraman.auto.identification import identify
from jaxraman.evaluation.external import score_answers
from jaxraman.report.map_figures import maps_in, plot_class_image, plot_image
from jaxraman.report.score_figures import plot_histogram
from jaxraman.report.sections import PathLike, Picture, Section, class_scores, images, write_run
from jaxraman.report.spectral_figures import plot_pairs
from jaxraman.spectra import Spectra

_MOST_LISTED = 200
_MOST_DRAWN = 6
_MOST_AVERAGED = 1000


def predict_report(
    model: Any,
    spectra: Spectra,
    path: PathLike,
    answers: pd.DataFrame | None = None,
    samples: pd.DataFrame | None = None,
    *,
    command: str | None = None,
) -> None:
    """Write the page of what a fitted classifier finds in new spectra, with its score if they are labelled.

    Args:
        model: the classifier.
        spectra: the new spectra.
        path: the HTML file.
        answers: what `jaxraman.identify` gave for each spectrum; by default it is called.
        samples: what it gave for each group, to list too.
        command: the command line that repeats the run.
    """
    answers = identify(model, spectra) if answers is None else answers
    unknown = (answers["label"] != answers["best_guess"]).to_numpy()
    validation = score_answers(model.classes_, answers, spectra)
    sections = [
        *drift_section(model, spectra),
        _found(answers, unknown, samples),
        *([] if validation is None else class_scores(validation)),
        _sureness(answers),
        *_unknown(model, spectra, answers, unknown),
        *_beside_training(model, spectra, answers, unknown),
    ]
    if maps_in(spectra):
        sure = plot_image(spectra, answers["confidence"], "Confidence", (1 / len(model.classes_), 1))
        pictures = [
            class_image(spectra, answers, "Each spectrum's answer, where it was measured."),
            (sure, "Confidence image", "The probability of the likeliest class."),
            *novelty_image(spectra, answers),
        ]
        sections.append(images(spectra, pictures))
    write_run(path, "Predictions", model, spectra, sections, command)


def class_image(spectra: Spectra, answers: pd.DataFrame, caption: str) -> Picture:
    """The answers of `identify` on the maps in `spectra`."""
    labels = np.where(answers["label"] == answers["best_guess"], answers["label"].astype(str), None)
    return plot_class_image(spectra.replace(labels=labels), grey="unknown"), "Class image", caption


def novelty_image(spectra: Spectra, answers: pd.DataFrame) -> list[Picture]:
    """The column "novelty" on the maps in `spectra`, if the model gives one."""
    if "novelty" not in answers:
        return []
    axes = plot_image(spectra, answers["novelty"], "Novelty", (0, 2))
    return [(axes, "Novelty image", "Above 1, a spectrum is unlike the training spectra.")]


def drift_section(model: Any, spectra: Spectra) -> list[Section]:
    """A warning if the spectra as a whole have moved from the training spectra."""
    drift = model.drift(spectra) if hasattr(model, "drift") else None
    return [Section("Drift", str(drift), alarming=True)] if drift is not None and drift.exceeded else []


def _found(answers: pd.DataFrame, unknown: Any, samples: pd.DataFrame | None) -> Section:
    def counts(name: Any, own: pd.DataFrame) -> dict[str, Any]:
        sizes = {"Spectra": f"{len(own):,}", "Share": f"{len(own) / len(answers):.1%}"}
        return {"Answer": name, **sizes, "Median confidence": f"{own['confidence'].median():.0%}"}

    found = sorted(answers[~unknown].groupby("label"), key=lambda each: -len(each[1]))
    cards = [("Identified", f"{(~unknown).sum():,}", f"of {len(answers):,} spectra")]
    if "novelty" in answers:
        cards.append(("Unknown", f"{unknown.sum():,}", "unlike the training spectra"))
    tables = {"By answer": [counts(*each) for each in found]}
    if samples is not None:
        tables["By sample"] = _listed(samples, ["label", "best_guess", "confidence", "spectra", "classes"])
    else:
        doubtful = answers[~unknown].nsmallest(10, "confidence")
        tables["The least sure"] = _listed(doubtful, ["label", "confidence", "classes"])
    return Section("What was found", cards=cards, tables=tables)


def _listed(answers: pd.DataFrame, columns: list[str]) -> list[dict[str, Any]]:
    forms = {"confidence": ".0%", "novelty": ".2f"}
    shown = answers[[name for name in ("name", *columns) if name in answers]]
    return [
        {
            str(name).replace("_", " ").capitalize(): format(cell, forms.get(name, ""))
            for name, cell in row.items()
        }
        for row in shown.to_dict("records")
    ]


def _sureness(answers: pd.DataFrame) -> Section:
    figures = [
        (
            plot_histogram(answers["confidence"], "Confidence", (0, 1)),
            "Confidence",
            "The probability of each spectrum's likeliest class.",
        )
    ]
    return Section("How sure", figures=[figures + novelty_histogram(answers)])


def novelty_histogram(answers: pd.DataFrame) -> list[Picture]:
    """How far the spectra are from the training spectra, if the model says."""
    if "novelty" not in answers:
        return []
    axes = plot_histogram(answers["novelty"], "Novelty", (min(answers["novelty"].min(), 0), 3), limit=1)
    return [
        (
            axes,
            "Novelty",
            "Past the line, a spectrum is unlike the training spectra. The last bar has all over 3.",
        )
    ]


def _training_means(model: Any, spectra: Spectra) -> Spectra | None:
    """The mean training spectrum of each class, where the model has kept them."""
    if (usual := getattr(model, "usual_", None)) is None:
        return None
    axis = spectra.axis if model.axis_ is None else model.axis_
    return Spectra(usual["spectra"], axis, unit=spectra.unit)


def _unknown(model: Any, spectra: Spectra, answers: pd.DataFrame, unknown: Any) -> list[Section]:
    if not unknown.any():
        return []
    rows = np.flatnonzero(unknown)[np.argsort(-answers["novelty"].to_numpy()[unknown], kind="stable")]
    text = "These are unlike the training spectra, so their best guess is not to be trusted."
    if len(rows) > _MOST_LISTED:
        text += f" The {_MOST_LISTED} least alike are listed."
    listed = _listed(answers.iloc[rows[:_MOST_LISTED]], ["novelty", "reason", "best_guess"])
    section = Section("Unknown spectra", text, tables={"Unknown spectra": listed})
    if (usual := _training_means(model, spectra)) is not None:
        drawn = answers.iloc[rows := rows[:_MOST_DRAWN]]
        nearest = usual[pd.Index(model.classes_).get_indexer(drawn["best_guess"])]
        caption = "The least alike, each over the mean training spectrum of its best guess, in grey."
        section.figures = [[(plot_pairs(spectra[rows], nearest, drawn["name"]), "Unknown", caption)]]
    return [section]


def _beside_training(model: Any, spectra: Spectra, answers: pd.DataFrame, unknown: Any) -> list[Section]:
    if (usual := _training_means(model, spectra)) is None or unknown.all():
        return []
    codes = np.where(unknown, -1, pd.Index(model.classes_).get_indexer(answers["best_guess"]))
    found = np.unique(codes[~unknown])
    members = (np.flatnonzero(codes == code)[:_MOST_AVERAGED] for code in found)
    means = Spectra(
        [spectra.intensity[rows].mean(axis=0) for rows in members], spectra.axis, unit=spectra.unit
    )
    caption = (
        "The mean of the spectra given each class, over that class's mean in training, in grey. "
        "Each is scaled to its own range."
    )
    axes = plot_pairs(means, usual[found], model.classes_[found])
    return [Section("Beside the training spectra", figures=[[(axes, "Means", caption)]])]
