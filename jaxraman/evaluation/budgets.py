"""Label budgets: how many of a training set's labels a method may see."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import InputError
from jaxraman.spectra.labels import UNLABELLED, as_labels, encode_labels

Budget = int | float | str


def parse_budget(budget: Budget) -> int | float:
    """A count a class, as an int, or a share of each class, as a float; "all" is the share 1.0."""
    value: Any = budget
    if isinstance(budget, str):
        text = budget.strip().lower().replace("all", "100%")
        try:
            value = int(text) if text.isdigit() else float(text.removesuffix("%")) / 100 ** text.endswith("%")
        except ValueError:
            value = None
    if isinstance(value, Integral) and int(value) >= 1:
        return int(value)
    if isinstance(value, Real) and 0 < float(value) <= 1:
        return float(value)
    raise InputError(
        f"A label budget is a count a class (5), a share (0.1 or '10%') or 'all', not {budget!r}."
    )


def budget_name(budget: Budget) -> str:
    """One spelling for each budget: "5", "10%" or "all"."""
    value = parse_budget(budget)
    return str(value) if isinstance(value, int) else "all" if value == 1 else f"{100 * value:.10g}%"


def thin_labels(labels: Any, budget: Budget, random_state: Any = None) -> NDArray[Any]:
    """`labels` with all but a random few of each class replaced by -1, the mark of an unlabelled spectrum.

    Args:
        labels: a class a spectrum; those without one stay so.
        budget: a count a class, such as 5; a share of each class, such as 0.1 or "10%"; or "all".
            Every class keeps at least one label.
        random_state: a seed for NumPy. With the same one, a larger budget keeps what a smaller one does.

    >>> np.unique(thin_labels([0, 0, 0, 1, 1, 1], 2), return_counts=True)
    (array([-1,  0,  1]), array([2, 2, 2]))
    """
    value, labels = parse_budget(budget), as_labels(labels)
    classes, codes = encode_labels(labels)
    order = np.random.default_rng(random_state).permutation(len(codes))
    thinned = np.full(len(codes), UNLABELLED, labels.dtype if labels.dtype.kind in "if" else object)
    for code in range(len(classes)):
        members = order[codes[order] == code]
        kept = members[: value if isinstance(value, int) else max(round(value * len(members)), 1)]
        thinned[kept] = labels[kept]
    return thinned
