"""The sections of a chemometrician's report."""

from dataclasses import replace
from typing import Any

import numpy as np

from jaxraman.evaluation.amount_results import AmountValidation, figures, with_unit
from jaxraman.preprocessing import SNV
from jaxraman.report.amount_figures import plot_predicted, plot_residuals
from jaxraman.report.drawing import classes_of, position
from jaxraman.report.importance import band_importance, strongest_bands
from jaxraman.report.sections import UNTESTED, Picture, Section, drawn_sample, mean_spectra, score_card
from jaxraman.report.spectral_figures import plot_band_importance
from jaxraman.spectra import Spectra


def fitted_amounts(model: Any, spectra: Spectra, validation: AmountValidation | None) -> list[Section]:
    """The page of a regressor that was fitted on `spectra`."""
    scores = [UNTESTED] if validation is None else amount_scores(validation, spectra)
    return [
        *scores,
        _bands(model, spectra),
        _means(drawn_sample(spectra.replace(labels=spectra.instruments))),
    ]


def _means(sample: Spectra) -> Section:
    """By instrument, standardised if there are several, since their scales may differ a millionfold."""
    if len(classes_of(sample.labels, len(sample))[0]) < 2:
        return mean_spectra(sample, None)
    return replace(
        mean_spectra(SNV().fit_transform(sample), None), text="By instrument, each spectrum standardised."
    )


def amount_scores(validation: AmountValidation, spectra: Spectra) -> list[Section]:
    """The figures of merit, each target's predictions and residuals, and the suspect samples."""
    cards = [score_card("This model's error", validation.score)]
    if validation.baseline_predicted is not None:
        cards.append(score_card("Tuned PLS's error", validation.baseline))
    tables = {"By spectrum, with the RMSE's 95% interval": validation.cells()}
    if len((samples := validation.by_sample).rows) < len(validation.rows):
        tables["By sample, from the mean of its replicates"] = samples.cells()
    text = f"{validation.protocol} Guessing the mean scores 100%."
    targets = [_target(validation, name, spectra) for name in validation.by_target["target"]]
    return [Section("Score", text, cards, tables=tables), *targets, _suspects(validation)]


def _target(validation: AmountValidation, name: str, spectra: Spectra) -> Section:
    level = (
        "A slope or a curve is a bias that depends on the amount; a funnel is an error that grows with it."
    )
    rows: list[list[Picture]] = [
        [
            (plot_predicted(validation, name), "Predicted against reference", "A point a tested spectrum."),
            (plot_residuals(validation, name), "Residuals by level", level),
        ]
    ]
    for kind, values in (("group", spectra.groups), ("instrument", spectra.instruments)):
        if len(classes_of(values, len(spectra))[0]) > 1:
            axes = plot_residuals(validation, name, np.asarray(values)[validation.rows])
            rows.append([(axes, f"Residuals by {kind}", f"Each {kind}'s spectra, and their mean.")])
    return Section(with_unit(name, validation.targets[name]), figures=rows)


def _suspects(validation: AmountValidation) -> Section:
    table = [
        {
            "Sample": row["sample"],
            "Target": row["target"],
            "Reference": figures(row["reference"]),
            "Predicted": figures(row["predicted"]),
            "Robust standard deviations": f"{row['deviations']:.1f}",
        }
        for row in validation.suspects().to_dict("records")
    ]
    text = "These are predicted far worse than the rest. Check their reference values and their spectra."
    return Section("Suspect samples", text if table else "None stands out.", tables={"Suspects": table})


def _bands(model: Any, spectra: Spectra) -> Section:
    importance = band_importance(model, spectra)
    caption = (
        "How far the predicted amount rises when one window of a spectrum gains the bands that go with it. "
        "Each row has its own scale. Targets that rise together in the samples share their bands."
    )
    table = [
        {"Target": name, f"Strongest bands ({spectra.unit})": ", ".join(map(position, bands))}
        for name, bands in zip(model.target_names_, strongest_bands(importance), strict=True)
    ]
    picture = plot_band_importance(importance), "Band importance", caption
    return Section("What carries each target", figures=[[picture]], tables={"Bands": table})
