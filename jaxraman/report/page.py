"""Self-contained HTML pages: one layout, everything escaped, pictures inside."""

import base64
import functools
import io
import os
import platform
import warnings
from importlib import metadata
from typing import Any

import jinja2
import matplotlib
from matplotlib.axes import Axes

from jaxraman import __version__
from jaxraman._runtime.atomic import atomic_write

_PACKAGES = ("jax", "flax", "optax", "numpy", "scipy", "scikit-learn")
_DOTS_AN_INCH = 180


def write_page(template: str, path: str | os.PathLike[str], **context: Any) -> None:
    """Fill one of the templates in ``report/templates``, and save it.

    A template extends "layout.html", which takes `title` and perhaps `subtitle`, and fills its block
    "content". The macros of "parts.html" set out figures and tables.
    """
    page = _templates().get_template(template).render(versions=_versions(), **context)
    with atomic_write(path) as stream:
        stream.write(page.encode(errors="backslashreplace"))


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxraman.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["picture"] = _picture
    return environment


def _picture(axes: Axes) -> str:
    """The whole figure that holds `axes`, as the address of an image."""
    svg = io.BytesIO()
    # Text stays text, so the browser's fonts draw the letters that matplotlib's lack.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure: Any = axes.get_figure(root=True)
        figure.savefig(svg, format="svg", dpi=_DOTS_AN_INCH, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _versions() -> dict[str, str]:
    installed = {name: metadata.version(name) for name in _PACKAGES}
    return {"jaxraman": __version__, "Python": platform.python_version(), **installed}
