"""A table of amounts from a regressor."""

from typing import Any

import numpy as np
import pandas as pd

from jaxraman.auto.regressor import AutoRegressor
from jaxraman.errors import InputError
from jaxraman.spectra.folds import group_units
from jaxraman.tasks.intervals import check_coverage

OUTSIDE = "outside the model"


def quantify(model: Any, X: Any, coverage: float = 0.9, groups: Any = None) -> pd.DataFrame:
    """A row a spectrum: name; for each target its amount, ``_low``, ``_high`` and ``_unit``; novelty; flag.

    With an `AutoRegressor`, a spectrum whose novelty is above 1 is flagged "outside the model", and its
    amounts and limits are NaN. Other models have no novelty, and one without `predict_interval` no limits.

    Args:
        model: a fitted regressor.
        X: spectra.
        coverage: the share of new samples' spectra whose interval should hold the true amount.
        groups: a sample for each spectrum, for one answer each, with a count of its ``spectra``. It averages
            the spectra that are inside the model, and is outside if most are. Its interval is as wide as one
            spectrum's, since replicates share much of their error.
    """
    check_coverage(coverage)
    if not hasattr(model, "target_names_"):
        raise InputError(f"Amounts need a fitted jaxraman regressor, and this {type(model).__name__} is not.")
    if isinstance(model, AutoRegressor):
        *answers, novelty = model.assess_interval(X, coverage)
    else:
        amounts = model.predict(X)
        has_limits = hasattr(model, "predict_interval")
        answers = [amounts, *(model.predict_interval(X, coverage) if has_limits else [amounts * np.nan] * 2)]
        novelty = np.full(len(amounts), np.nan)
    count = len(novelty)
    values = np.stack([each.reshape(count, -1) for each in answers], axis=2).reshape(count, -1)
    values[novelty > 1] = np.nan
    names = np.arange(count) if getattr(X, "names", None) is None else X.names
    extra = {}
    if groups is not None:
        if (groups := np.asarray(groups, dtype=object)).shape != (count,):
            raise InputError(f"There are {count} spectra, but groups has shape {groups.shape}.")
        units, named = group_units(groups, np.arange(count))
        _, first, extra["spectra"] = np.unique(units, return_index=True, return_counts=True)
        names, values = np.where(named, groups, names)[first], pd.DataFrame(values).groupby(units).mean()
        novelty = pd.Series(novelty).groupby(units).quantile(0.5, "lower").to_numpy()
        values = np.where(novelty[:, None] > 1, np.nan, values)

    columns: dict[str, Any] = {"name": names}
    last = extra | {"novelty": novelty, "flag": np.where(novelty > 1, OUTSIDE, "")}
    for number, (target, unit) in enumerate(zip(model.target_names_, model.target_units_, strict=True)):
        own = dict(zip(("", "_low", "_high"), values.T[3 * number :], strict=False)) | {"_unit": unit}
        while any(target + ending in columns or target + ending in last for ending in own):
            target += "_amount"  # it is called "name", say
        columns |= {target + ending: column for ending, column in own.items()}
    return pd.DataFrame(columns | last)
