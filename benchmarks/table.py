"""The Markdown table, and what it was measured on.

A row is a dict with any of `work`, `peer`, `ours_seconds`, `peer_seconds`, `compile_seconds`, `note`,
`failure`, `agrees` (whether two answers that should be the same are), and, by JAX platform, `targets` (the
least ratio to the peer) and `most_seconds` (a limit on our own time).
"""

import os
import platform
import re
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from benchmarks.options import Options

Row = dict[str, Any]

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
COLUMNS = ("Row", "Work", "Peer", "jaxraman", "Peer's time", "Ratio", "Target", "Compiling", "Note")
_PACKAGES = (
    *("jax", "flax", "numpy", "scipy", "scikit-learn", "pandas"),
    *("torch", "tensorflow", "umap-learn", "pynndescent", "pybaselines", "pentapy"),
)


def heading(columns: tuple[str, ...] = COLUMNS) -> str:
    """The hardware, the versions and the table's first two lines."""
    import jax
    from joblib import cpu_count

    device = jax.devices()[0]
    accelerator = "no GPU" if device.platform == "cpu" else device.device_kind
    threads = "".join(f", {name}={os.environ[name]}" for name in _THREAD_LIMITS if name in os.environ)
    installed = {package.name.lower(): package.version for package in metadata.distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in _PACKAGES if name in installed)
    return (
        f"{_processor()}, {cpu_count()} cores{threads}, {accelerator}; {platform.system()}.\n"
        f"Python {platform.python_version()}, {versions}.\n\n"
        f"{line(*columns)}\n{line(*['---'] * len(columns))}"
    )


def heading_row(options: Options) -> Row:
    """The `heading`, and the platform whose targets the rows must meet."""
    import jax

    if options.smoke:
        return {"text": f"A smoke test: its times and scores mean nothing.\n{heading()}"}
    return {"text": heading(), "platform": jax.default_backend()}


def line_of(name: str, row: Row, device: str | None = None) -> str:
    """One row, judged against its target on the JAX platform `device`."""
    ours, theirs = row.get("ours_seconds"), row.get("peer_seconds")
    ratio = theirs / ours if ours and theirs else None
    least, most = (row.get(kind, {}).get(device) for kind in ("targets", "most_seconds"))
    target = ""
    if least:
        target = f"{least:,}x" + (f", {verdict(ratio >= least)}" if ratio else "")
    elif ours and most:
        target = f"{duration(most)}, {verdict(ours <= most)}"
    shown = "" if ratio is None else f"{ratio:,.{0 if ratio >= 100 else 1 if ratio >= 3 else 2}f}x"
    times = duration(ours), duration(theirs), shown, target, duration(row.get("compile_seconds"))
    note = f"**failed**: {row['failure']}" if "failure" in row else row.get("note", "")
    warning = "" if row.get("agrees", True) else "**the answers disagree**: "
    return line(name, row.get("work", ""), row.get("peer", ""), *times, warning + note)


def line(*cells: str) -> str:
    return f"| {' | '.join(' '.join(cell.replace('|', '/').split()) for cell in cells)} |"


def absent(*modules: str) -> str:
    """Why a peer that needs these modules cannot run, or "" if it can."""
    missing = [module for module in modules if find_spec(module) is None]
    return f"the peer was not run, for lack of {' and '.join(missing)}" if missing else ""


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{float(f'{seconds * scale:.3g}'):,g} {unit}"


def _processor() -> str:
    listing = Path("/proc/cpuinfo")
    found = listing.exists() and re.search(r"model name\s*: (.*)", listing.read_text())
    return found[1] if found else platform.processor() or platform.machine()
