"""The report of a saved model's answers for new spectra."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from jaxraman.auto.identification import identify
from jaxraman.auto.quantification import quantify
from jaxraman.evaluation.amount_results import COVERAGE, figures, with_unit
from jaxraman.evaluation.external import amount_cells, amount_columns, score_amounts, score_answers
from jaxraman.report.amounts import amount_scores
from jaxraman.report.map_figures import maps_in, plot_class_image, plot_image
from jaxraman.report.score_figures import plot_histogram
from jaxraman.report.sections import PathLike, Picture, Section, class_scores, images, write_run
from jaxraman.report.spectral_figures import plot_pairs
from jaxraman.spectra import Spectra

_MOST_LISTED = 200
_MOST_DRAWN = 6
_MOST_AVERAGED = 1000
_UNKNOWN = "These are unlike the training spectra, so their best guess is not to be trusted."


def predict_report(
    model: Any,
    spectra: Spectra,
    path: PathLike,
    answers: pd.DataFrame | None = None,
    samples: pd.DataFrame | None = None,
    *,
    coverage: float = COVERAGE,
    command: str | None = None,
) -> None:
    """Write the page of what a fitted classifier or regressor finds in new spectra.

    Where they have labels or amounts, the page has the model's score on them.

    Args:
        model: the classifier or regressor.
        spectra: the new spectra.
        path: the HTML file.
        answers: what `jaxraman.identify` or `jaxraman.quantify` gave for each; by default it is called.
        samples: what it gave for each group, to list too.
        coverage: that of a regressor's intervals.
        command: the command line that repeats the run.
    """
    if is_regressor(model):
        answers = quantify(model, spectra, coverage) if answers is None else answers
        sections = _of_amounts(model, spectra, answers, samples, coverage)
    else:
        sections = _of_classes(
            model, spectra, identify(model, spectra) if answers is None else answers, samples
        )
    write_run(path, "Predictions", model, spectra, sections, command)


def _of_classes(model: Any, spectra: Spectra, answers: pd.DataFrame, samples: Any) -> list[Section]:
    unknown = (answers["label"] != answers["best_guess"]).to_numpy()
    validation = score_answers(model.classes_, answers, spectra)
    sections = [
        _found(answers, unknown, samples),
        *_drift(answers),
        *([] if validation is None else class_scores(validation)),
        _sureness(answers),
        *([_unlike("Unknown spectra", _UNKNOWN, model, spectra, answers, unknown)] if unknown.any() else []),
        *_beside_training(model, spectra, answers, unknown),
    ]
    if maps_in(spectra):
        sure = plot_image(spectra, answers["confidence"], "Confidence", (1 / len(model.classes_), 1))
        pictures = [
            class_image(spectra, answers, "Each spectrum's answer, where it was measured."),
            (sure, "Confidence image", "The probability of the likeliest class."),
            *_novelty_image(spectra, answers),
        ]
        sections.insert(1, images(spectra, pictures))
    return sections


def _of_amounts(
    model: Any, spectra: Spectra, answers: pd.DataFrame, samples: Any, coverage: float
) -> list[Section]:
    outside = (answers["novelty"] > 1).to_numpy()
    names = [with_unit(*each) for each in zip(model.target_names_, model.target_units_, strict=True)]
    cards = [
        ("Quantified", f"{(~outside).sum():,}", f"of {len(answers):,} spectra"),
        ("Outside the model", f"{outside.sum():,}", "given no amount"),
    ]
    each = (answers if samples is None else samples)[:_MOST_LISTED]
    listed = pd.DataFrame({"Name": each["name"]})
    for number, name in enumerate(names):
        listed[name] = [_amount(*row) for row in amount_columns(each, number)]
    first = ", from the top of the table" if len(each) == _MOST_LISTED else ""
    tables: dict[str, Any] = {
        "By target": amount_cells(model, answers, coverage),
        f"Amounts with {coverage:.0%} intervals{first}": listed.to_dict("records"),
    }
    sections = [Section("What was found", cards=cards, tables=tables)]
    if outside.any():
        text = (
            "These are unlike the training spectra, so no amount of theirs could be trusted. If they come "
            "from another instrument, measure about ten known samples there and run jaxraman adapt."
        )
        sections.append(_unlike("Outside the model", text, model, spectra, answers, outside))
    if validation := score_amounts(model, answers, spectra, coverage):
        sections += amount_scores(validation, spectra)
    if answers["novelty"].notna().any():
        sections.append(Section("How usual", figures=[_novelty_histogram(answers)]))
    if maps_in(spectra):
        caption = "The amount where it was measured. Grey is outside the model."
        pictures = [
            (plot_image(spectra, amount_columns(answers, number)[:, 0], name), f"Image of {name}", caption)
            for number, name in enumerate(names)
        ]
        sections.insert(1, images(spectra, pictures + _novelty_image(spectra, answers)))
    return sections


def _amount(amount: float, low: float, high: float) -> str:
    span = "" if np.isnan(low) else f" ({figures(low)} to {figures(high)})"
    return "outside the model" if np.isnan(amount) else figures(amount) + span


def class_image(spectra: Spectra, answers: pd.DataFrame, caption: str) -> Picture:
    """The answers of `identify` on the maps in `spectra`."""
    labels = np.where(answers["label"] == answers["best_guess"], answers["label"].astype(str), None)
    return plot_class_image(spectra.replace(labels=labels), grey="unknown"), "Class image", caption


def _novelty_image(spectra: Spectra, answers: pd.DataFrame) -> list[Picture]:
    """The column "novelty" on the maps in `spectra`, if the model gives one."""
    if "novelty" not in answers or answers["novelty"].isna().all():
        return []
    axes = plot_image(spectra, answers["novelty"], "Novelty", (0, 2))
    return [(axes, "Novelty image", "Above 1, a spectrum is unlike the training spectra.")]


def _drift(answers: pd.DataFrame) -> list[Section]:
    """Whether the spectra as a whole have moved from the training spectra, if `identify` could tell."""
    drift = answers.attrs.get("drift")
    return [] if drift is None else [Section("Drift", str(drift), alarming=drift.exceeded)]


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
        tables["By sample"] = _listed(
            samples, ["label", "best_guess", "confidence", "spectra", "classes", "reason"]
        )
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
    pictures = [
        (
            plot_histogram(answers["confidence"], "Confidence", (0, 1)),
            "Confidence",
            "The probability of each spectrum's likeliest class.",
        )
    ]
    return Section("How sure", figures=[pictures + _novelty_histogram(answers)])


def _novelty_histogram(answers: pd.DataFrame) -> list[Picture]:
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
    """The mean training spectrum of each class, or a regressor's one, where the model has kept them."""
    if (usual := getattr(model, "class_means_", None)) is not None:
        means, axis = usual, model.axis_
    elif is_regressor(model) and (memory := getattr(model, "memory_", None)) is not None:
        means, axis = memory["x"].mean(axis=0), memory["axis"]
    else:
        return None
    return Spectra(means, spectra.axis if axis is None else axis, unit=spectra.unit)


def _unlike(
    title: str, text: str, model: Any, spectra: Spectra, answers: pd.DataFrame, unlike: Any
) -> Section:
    rows = np.flatnonzero(unlike)[np.argsort(-answers["novelty"].to_numpy()[unlike], kind="stable")]
    if len(rows) > _MOST_LISTED:
        text += f" The {_MOST_LISTED} least alike are listed."
    listed = _listed(answers.iloc[rows[:_MOST_LISTED]], ["novelty", "reason", "best_guess"])
    section = Section(title, text, tables={title: listed}, alarming=unlike.mean() > 0.5)
    if (usual := _training_means(model, spectra)) is not None:
        drawn = answers.iloc[rows := rows[:_MOST_DRAWN]]
        codes, whose = np.zeros(len(rows), int), ""
        if not is_regressor(model):
            codes, whose = pd.Index(model.classes_).get_indexer(drawn["best_guess"]), " of its best guess"
        caption = f"The least alike, each over the mean training spectrum{whose}, in grey."
        section.figures = [[(plot_pairs(spectra[rows], usual[codes], drawn["name"]), "Unlike", caption)]]
    return section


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
