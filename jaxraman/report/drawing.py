"""What all figures share: axes, colours, legends, and users' text kept as text."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from jaxraman.spectra import Spectra
from jaxraman.spectra.labels import encode_labels

ACCENT, SOFT, FAINT = "#1f5fa8", "#5b6675", "#c9ced6"
WIDE = 9.9
_LONGEST_NAME = 26
_MOST_IN_A_LEGEND, _MOST_IN_A_COLUMN = 60, 16


def canvas(ax: Axes | None, width: float, height: float) -> Axes:
    """`ax`, or the axes of a new figure of this size in inches, which pyplot knows nothing of."""
    ax = Figure((width, height), layout="constrained").add_subplot() if ax is None else ax
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(FAINT)
    ax.tick_params(color=FAINT, labelsize=9)
    return ax


def plain(name: object) -> str:
    """A user's text, short, printable, and never read as mathtext."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    if len(text) > _LONGEST_NAME:  # Long names tend to differ at one end or the other.
        text = f"{text[: _LONGEST_NAME // 2]}…{text[1 - _LONGEST_NAME // 2 :]}"
    return text.replace("$", r"\$")


def position(value: float) -> str:
    """A place on the axis, to no more digits than a band's width warrants."""
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def colours(count: int) -> NDArray[np.float64]:
    """``(count + 1, 4)``: a colour for each class, and last a grey, which the code -1 selects."""
    strong = np.delete(mpl.colormaps["tab10"](np.arange(10)), 7, axis=0)
    if count > len(strong):
        # Steps of the golden angle, at three lightnesses, keep neighbours in a list apart.
        turn = np.arange(count)
        hsv = np.column_stack(
            [(0.58 + 0.382 * turn) % 1, np.resize([0.8, 0.9, 0.5], count), np.resize([0.8, 0.52, 0.9], count)]
        )
        strong = mpl.colors.to_rgba_array(mpl.colors.hsv_to_rgb(hsv))
    return np.vstack([strong[:count], mpl.colors.to_rgba(FAINT)])


def classes_of(labels: Any, count: int) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """`encode_labels`, where no `labels` mean `count` unlabelled rows."""
    return encode_labels(np.full(count, -1) if labels is None else labels)


def class_legend(ax: Axes, classes: Sequence[Any] | NDArray[Any], grey: str | None = None) -> None:
    """Name the colours beside or under `ax`; `grey` is what to call spectra of no class, if there are any."""
    names = [*map(plain, classes), *([grey] if grey else [])]
    if not 0 < len(classes) <= _MOST_IN_A_LEGEND:
        return
    handles = [Patch(color=colour) for colour in colours(len(classes))[: len(names)]]
    style: dict[str, Any] = {"handlelength": 1, "columnspacing": 1, "frameon": False, "fontsize": 9}
    figure, columns = ax.get_figure(root=True), -(-len(names) // _MOST_IN_A_COLUMN)
    if columns > 1 and figure and len(figure.axes) == 1 and figure.get_constrained_layout():
        # Beside the plot, several columns of names would leave it no room.
        columns = int(figure.get_figwidth() / (0.45 + 0.07 * max(map(len, names))))
        figure.set_figheight(figure.get_figheight() + 0.19 * -(-len(names) // columns))
        figure.legend(handles, names, loc="outside lower center", ncols=columns, **style)
    else:
        ax.legend(handles, names, loc="upper left", bbox_to_anchor=(1, 1), ncols=columns, **style)


def label_axis(ax: Axes, spectra: Spectra) -> None:
    """Name the horizontal axis by the unit of `spectra`."""
    known = {"cm-1": "Wavenumber (cm⁻¹)", "nm": "Wavelength (nm)", "index": "Point"}
    ax.set_xlabel(known.get(spectra.unit, plain(spectra.unit)))


def name_rows(ax: Axes, names: Sequence[Any] | NDArray[Any], positions: Any) -> None:
    """Write a name beside each row."""
    ax.set_yticks(positions, [plain(name) for name in names])
    ax.tick_params(axis="y", length=0)


def stack_height(rows: int) -> float:
    """The inches that it takes to draw so many curves above one another."""
    return float(np.clip(1.2 + 0.45 * rows, 3, max(8, 0.2 * rows)))
