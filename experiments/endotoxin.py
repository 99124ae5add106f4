"""The tables and figures of the endotoxin paper (doi 10.1039/D2NR01277D), whose own data are not public."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import find_peaks
from sklearn.decomposition import PCA
from sklearn.svm import SVC

import jaxraman as jr
from experiments.command import Run, execute, make_parser
from experiments.data import labelled, load, one_split, preprocess
from experiments.figures import along_axis, plot_curves, plot_tsne
from experiments.mixtures import find_mixtures, fit_sum
from experiments.output import panels, title
from jaxraman.evaluation.frozen import standardising

NETWORKS = ["ramannet", "ramannet-paper"]
METHODS = ["svm", "random-forest", "knn", "lda", "pls-da", *NETWORKS]
METRICS = ["accuracy"]
METRICS += [f"{score}_{mean}" for score in ("precision", "recall", "f1") for mean in ("micro", "macro")]
_RISK = 0.05
_BANDS_LISTED = 10
_PCA_COMPONENTS = 256


class Study(NamedTuple):
    """The labelled spectra: as read, preprocessed, and preprocessed without the `mixtures`."""

    name: str
    raw: jr.Spectra
    clean: jr.Spectra
    pure: jr.Spectra
    mixtures: dict[str, list[str]]


def baseline(run: Run, study: Study) -> None:
    """Fig. S4 and Table S2: the classes, and how alike each one's spectra are, before and after."""
    figure = jr.report.plot_preprocessing(study.raw, study.clean)[0].figure
    figure.suptitle(study.name, parse_math=False)
    run.output.figure("baseline", figure)
    rows = []
    for name in np.unique(np.asarray(study.raw.labels)):
        own = study.raw.labels == name
        before, after = (_mean_correlation(spectra[own]) for spectra in (study.raw, study.clean))
        rows.append((study.name, name, own.sum(), before, after))
    columns = ["data", "class", "spectra", "correlation_before", "correlation_after"]
    run.output.table("baseline", pd.DataFrame(rows, columns=columns))


def _mean_correlation(spectra: jr.Spectra) -> float:
    pairs = np.triu_indices(len(spectra), 1)
    return np.corrcoef(spectra.intensity)[pairs].mean() if len(spectra) > 1 else np.nan


def classifiers(run: Run, study: Study) -> None:
    """Table 1, with RamanNet."""
    run.table("classifiers", METHODS, {study.name: study.pure}, METRICS)


def importance(run: Run, study: Study) -> None:
    """Fig. 4: the linear SVM's absolute weights, averaged over its pairs of classes."""
    svm, x = SVC(**run.make("svm", kernel="linear").fit(study.pure).best_params_), study.pure.intensity
    svm.fit((x - x.mean(axis=0)) / standardising(x)["scale"], study.pure.labels.astype(str))
    weights = np.abs(svm.coef_).mean(axis=0)
    weights /= weights.max()
    peaks = find_peaks(np.pad(weights, 1), distance=max(len(weights) // 100, 1))[0] - 1
    peaks = peaks[np.argsort(-weights[peaks])[:_BANDS_LISTED]]
    bands = {"data": study.name, "position": study.pure.axis[peaks], "importance": weights[peaks]}
    run.output.table("importance", pd.DataFrame(bands))
    figure, axes = panels(1, 1, 9, 3.2)
    plot_curves(along_axis(study.pure, weight=weights), axes[0, 0], study.name, "the linear SVM's weights")
    run.output.figure("importance", figure)


def confusion(run: Run, study: Study) -> None:
    """Figs. 5, 6 and S8: confusion matrices and ROC curves of held-out spectra."""
    for name in run.chosen(["svm", *NETWORKS]):
        validation = jr.validate(run.make(name), study.pure, run.options.folds)
        figure, axes = panels(1, 2, 6, 5.2)
        title(jr.report.plot_confusion(validation, axes[0, 0]), study.name, name)
        jr.report.plot_roc(validation, axes[0, 1])
        run.output.figure(f"confusion-{name}", figure)


def embedding(run: Run, study: Study) -> None:
    """Fig. 7: t-SNE of held-out spectra's principal components, and of their RamanNet embedding."""
    train, test = one_split(study.pure, run.options.folds)
    networks = run.chosen(NETWORKS)
    figure, axes = panels(1, 1 + len(networks), 5.6)
    pca = PCA(min(_PCA_COMPONENTS, *train.shape), random_state=0).fit(train.intensity)
    plot_tsne(pca.transform(test.intensity), test.labels, axes[0, 0], study.name, "PCA")
    for ax, name in zip(axes[0, 1:], networks, strict=True):
        plot_tsne(run.make(name).fit(train).transform(test), test.labels, ax, study.name, name)
    run.output.figure("embedding", figure)


def mixtures(run: Run, study: Study) -> None:
    """Table S11: each mixture is one more class."""
    if _has_mixtures(study):
        run.table("mixtures", METHODS, {study.name: study.clean}, METRICS)


def sums(run: Run, study: Study) -> None:
    """Fig. S11: each mixture against the least-squares sum of its parts, with a test of the difference."""
    if not _has_mixtures(study):
        return
    figure, axes = panels(len(study.mixtures), 1, 9, 2.4)
    rows = []
    for ax, (name, parts) in zip(axes.flat, study.mixtures.items(), strict=True):
        fit = fit_sum(study.clean, name, parts)
        verdict = "not a sum" if fit.p_value < _RISK else "fits a sum"
        verdict = "untested: one replicate" if np.isnan(fit.p_value) else verdict
        weights = ", ".join(f"{weight:.2f}" for weight in fit.weights)
        rows.append((study.name, name, weights, fit.residual, fit.ratio, fit.p_value, verdict))
        curves = along_axis(study.clean, mixture=fit.measured, sum=fit.fitted)
        plot_curves(curves, ax, study.name, name, verdict)
    columns = ["data", "mixture", "weights", "residual", "ratio", "p_value", "verdict"]
    run.output.table("sums", pd.DataFrame(rows, columns=columns))
    run.output.figure("sums", figure)


def _has_mixtures(study: Study) -> bool:
    if not study.mixtures:
        print(f"\nSkipped: no class of {study.name} is named as a mixture of others, such as A+B.")
    return bool(study.mixtures)


PARTS = {
    part.__name__: part for part in (baseline, classifiers, importance, confusion, embedding, mixtures, sums)
}


def _read(options: argparse.Namespace) -> Study:
    if options.data is None:
        name, raw = "simulated", jr.datasets.simulate_mixtures(n_substrates=5)
    else:
        name, raw = Path(options.data).stem or options.data, labelled(load(options.data))
    raw = raw.replace(groups=None) if options.ignore_groups else raw
    clean, mixed = preprocess(raw, options.preprocessing), find_mixtures(raw.labels)
    return Study(name, raw, clean, clean[~pd.Series(raw.labels).isin(mixed).to_numpy()], mixed)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line."""
    parser = make_parser("endotoxin", __doc__, PARTS, METHODS, folds=5)
    add = parser.add_argument
    add("data", nargs="?", metavar="DATA", help="a file, folder or name (default: simulated mixtures)")
    add("--ignore-groups", action="store_true", help="split spectra at random, as the paper does")
    execute(parser, arguments, _read, PARTS)


if __name__ == "__main__":
    main()
