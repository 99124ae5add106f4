"""The Markdown table, and what it was measured on.

A row is a dict with `work` and any of `peer`, `ours_seconds`, `peer_seconds`, `compile_seconds`, `note`,
`targets` (the least ratio to the peer, by JAX platform) and `most_seconds` (a limit on our own time).
"""

import platform
import re
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

Row = dict[str, Any]

COLUMNS = ("Work", "Peer", "jaxraman", "Peer's time", "Ratio", "Target", "Compiling", "Note")
_PACKAGES = (
    *("jaxraman", "jax", "flax", "numpy", "scipy", "scikit-learn", "pandas"),
    *("torch", "tensorflow", "umap-learn", "pynndescent", "pybaselines", "pentapy"),
)


def print_heading(columns: tuple[str, ...] = COLUMNS) -> None:
    """The hardware, the versions and the table's first two lines."""
    import jax
    from joblib import cpu_count

    device = jax.devices()[0]
    accelerator = "no GPU" if device.platform == "cpu" else device.device_kind
    installed = {package.name.lower(): package.version for package in metadata.distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in _PACKAGES if name in installed)
    print(f"{_processor()}, {cpu_count()} cores, {accelerator}; {platform.system()}.")
    print(f"Python {platform.python_version()}, {versions}.\n")
    print_cells(*columns)
    print_cells(*["---"] * len(columns))


def print_benchmark(name: str, *arguments: Any) -> None:
    """Each row of the benchmark module `name`, as soon as it is measured."""
    import jax

    for row in import_module(f"benchmarks.{name}").measure(*arguments):
        print_row(row, jax.default_backend())


def print_row(row: Row, device: str | None = None) -> None:
    """One row, judged against its target on the JAX platform `device`."""
    ours, theirs = row.get("ours_seconds"), row.get("peer_seconds")
    ratio = theirs / ours if ours and theirs else None
    least, most = row.get("targets", {}).get(device), row.get("most_seconds")
    target = ""
    if ratio and least:
        target = f"{least:,}x, {verdict(ratio >= least)}"
    elif ours and most:
        target = f"{duration(most)}, {verdict(ours <= most)}"
    shown = "" if ratio is None else f"{ratio:,.{0 if ratio >= 100 else 1 if ratio >= 3 else 2}f}x"
    times = duration(ours), duration(theirs), shown, target, duration(row.get("compile_seconds"))
    print_cells(row["work"], row.get("peer") or "", *times, row.get("note", ""))


def print_cells(*cells: str) -> None:
    print("|", " | ".join(" ".join(cell.replace("|", r"\|").split()) for cell in cells), "|", flush=True)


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
